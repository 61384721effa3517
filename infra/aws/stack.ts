import { readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { type Json, objectAt, stringAt } from "../../shared/model/json.ts";
import { parseYaml } from "../../shared/model/yaml.ts";

export const PROJECT_ROOT = join(import.meta.dirname, "..", "..");

const arnSchema = z
  .object({ "Fn::GetAtt": z.tuple([z.string(), z.literal("Arn")]) })
  .transform((arn) => arn["Fn::GetAtt"][0]);
const environmentSchema = z.record(z.string(), z.union([z.string(), z.object({ Ref: z.string() })])).default({});
export type StackEnvironment = z.output<typeof environmentSchema>;

const functionSchema = z.object({
  timeout: z.number(),
  environment: environmentSchema,
  events: z.array(
    z.union([
      z.object({ httpApi: z.object({ method: z.string(), path: z.string() }) }),
      z.object({ schedule: z.string() }),
      z.object({ sqs: z.object({ arn: arnSchema, batchSize: z.number(), maximumConcurrency: z.number() }) }),
    ]),
  ),
});

const keySchema = z.array(z.object({ AttributeName: z.string(), KeyType: z.enum(["HASH", "RANGE"]) }));

const resourceSchema = z.discriminatedUnion("Type", [
  z.object({ Type: z.literal("AWS::S3::Bucket") }),
  z.object({ Type: z.literal("AWS::SecretsManager::Secret") }),
  z.object({
    Type: z.literal("AWS::SQS::Queue"),
    Properties: z.object({
      QueueName: z.string(),
      VisibilityTimeout: z.number(),
      RedrivePolicy: z.object({ deadLetterTargetArn: arnSchema, maxReceiveCount: z.number() }).optional(),
    }),
  }),
  z.object({
    Type: z.literal("AWS::DynamoDB::Table"),
    Properties: z.object({
      TableName: z.string(),
      BillingMode: z.literal("PAY_PER_REQUEST"),
      AttributeDefinitions: z.array(z.object({ AttributeName: z.string(), AttributeType: z.enum(["S", "N"]) })),
      KeySchema: keySchema,
      GlobalSecondaryIndexes: z.array(
        z.object({
          IndexName: z.string(),
          KeySchema: keySchema,
          Projection: z.object({ ProjectionType: z.literal("KEYS_ONLY") }),
        }),
      ),
    }),
  }),
]);
export type StackResource = z.output<typeof resourceSchema>;

const stackSchema = z.object({
  provider: z.object({ environment: environmentSchema }),
  functions: z.record(z.string(), functionSchema),
  resources: z.object({ Resources: z.record(z.string(), resourceSchema) }),
});

/** The parts of `serverless.yml` that a runtime needs. An ARN is read as its resource's logical id. */
export type Stack = z.output<typeof stackSchema>;

export function readStack(stage: string, params: Readonly<Record<string, string>> = {}): Stack {
  const file = join(PROJECT_ROOT, "serverless.yml");
  const definition: Json = parseYaml(readFileSync(file), { file })[0]?.value ?? null;
  const fill = (_key: string, value: unknown): unknown =>
    typeof value === "string"
      ? value
          .replaceAll("${sls:stage}", stage)
          .replace(
            /\$\{param:(\w+)\}/g,
            (_, name: string) => params[name] ?? stringAt(definition, "params", "default", name) ?? "",
          )
      : value;
  return stackSchema.parse(JSON.parse(JSON.stringify(objectAt(definition)), fill));
}

/** @param refs what `Ref` gives for each logical id */
export function resolveEnvironment(
  environment: StackEnvironment,
  refs: ReadonlyMap<string, string>,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(environment).map(([name, value]) => [
      name,
      typeof value === "string" ? value : (refs.get(value.Ref) ?? ""),
    ]),
  );
}
