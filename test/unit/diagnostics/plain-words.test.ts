import { expect, it } from "vitest";
import { refusedFieldIn } from "../../../shared/cluster/changes/refused-field.ts";
import { messageOf } from "../../../shared/diagnostics/errors.ts";
import { ClearText } from "../../../shared/diagnostics/masking/clear-text.ts";
import { redact } from "../../../shared/diagnostics/masking/redact.ts";

const TYPED = "failed to create typed patch object (default/web; apps/v1, Kind=Deployment): ";
const wrapped = (value) => `${TYPED}.data.a: expected string, got &value.valueUnstructured{Value:${value}}`;
const immutable = (value) => `Job.batch "a" is invalid: spec.template: Invalid value: ${value}: field is immutable`;
const plain = (text) => messageOf(new Error(text));

it.each([
  [wrapped("8080"), ".data.a: expected string, got 8080; put it in quotes"],
  [wrapped("true"), ".data.a: expected string, got true; put it in quotes"],
  [wrapped('map[string]interface {}{"b":"}"}'), ".data.a: expected string, got a map"],
  [wrapped('[]interface {}{"b"}'), ".data.a: expected string, got a list"],
  [`${TYPED}.spec.ports: expected list, got &{map[port:80]}`, ".spec.ports: expected list, got a map"],
  [`${TYPED}.metadata.labels: expected map, got &{[a b]}`, ".metadata.labels: expected map, got a list"],
  [`${TYPED}.metadata.labels: expected map, got &{web}`, ".metadata.labels: expected map, got web"],
  [
    `${TYPED}.spec.replicas: expected numeric (int or float), got string`,
    ".spec.replicas: expected number, got string",
  ],
  [
    immutable('core.PodTemplateSpec{ObjectMeta:v1.ObjectMeta{Name:""}, Volumes:[]core.Volume(nil)}'),
    immutable("a map"),
  ],
  [immutable(JSON.stringify({ spec: { image: "x".repeat(900) } })), immutable("a map")],
  [immutable('map[string]string{"app":"web"}'), immutable('{"app":"web"}')],
  [immutable("[]core.ServicePort(nil)"), immutable("nothing")],
  [immutable('"front end"'), immutable('"front end"')],
  [
    "json: cannot unmarshal string into Go struct field DeploymentSpec.spec.replicas of type int32",
    ".spec.replicas: expected whole number, got string",
  ],
  ["line 2: cannot unmarshal !!str `a` into []string", "line 2: expected list, got string"],
  [
    "at <.Values.db.host>: nil pointer evaluating interface {}.host",
    "at <.Values.db.host>: the value that should hold host is not set",
  ],
  ["wrong type for value; expected string; got float64", "expected string, got number"],
  ["connect ECONNREFUSED 127.0.0.1:1", "127.0.0.1:1 refuses the connection (ECONNREFUSED)"],
  ["getaddrinfo ENOTFOUND git.example.com", "git.example.com is not a name that DNS knows (ENOTFOUND)"],
  [
    "@smithy/node-http-handler - the request socket did not establish a connection with the server within the configured timeout of 3000 ms.",
    "AWS did not answer within 3s",
  ],
  [
    "Unexpected token '<'\n  Deserialization error: to see the raw response, inspect the hidden field {error}.$response on this object.",
    "the answer was not one that AWS gives",
  ],
])("puts %s in plain words", (text, want) => {
  expect(plain(text)).toBe(want);
  expect(plain(want)).toBe(want);
});

it.each(["5.5667788991e+10", "123", "true"])("leaves the secret %s for masking to find", (value) => {
  const inputs = {
    clear: new ClearText(["a"]),
    secrets: [value === "123" || value === "true" ? value : "55667788991"],
  };
  expect(redact(plain(wrapped(value)), inputs)).toBe(".data.a: expected string, got ***; put it in quotes");
});

it.each([
  [wrapped("1"), ["data", "a"]],
  [
    '.spec.containers[name="web"].ports[containerPort=80,protocol="TCP"].x: no',
    ["spec", "containers", "name=web", "ports", "containerPort=80", "x"],
  ],
  ['Pod "a" is invalid: [spec.containers[1].image: Required value, spec.b: no]', ["spec", "containers", "1", "image"]],
  ['ConfigMap "a" is invalid: data[not a.key]: Invalid value', ["data", "not a.key"]],
  ['strict decoding error: unknown field "spec.sise"', ["spec", "sise"]],
  ['namespaces "shop" not found', ["metadata", "namespace"]],
  ["admission webhook denied the request: not today", undefined],
])("finds the field in %s", (text, want) => {
  expect(refusedFieldIn(plain(text))).toEqual(want);
});
