import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { deployParams } from "../../infra/aws/deploy-params.ts";
import { allows } from "../../infra/aws/policy.ts";
import { reclaimRetained } from "../../infra/aws/reclaim.ts";
import { readStack } from "../../infra/aws/stack.ts";
import { readStackOutputs } from "../../infra/aws/stack-outputs.ts";
import { FAIRLEAD_BIN } from "../../infra/demo/up-process.ts";
import { cfnLint } from "../support/cfn-lint.ts";
import { startCloudFormation } from "../support/cloudformation.ts";
import { useStores } from "../support/stores.ts";
import { run } from "../support/world.ts";

const local = useStores();

function deploy(args, variables = {}) {
  const env = { ...process.env, SLS_AWS_MONITORING_FREQUENCY: "10", ...variables };
  return run(process.execPath, [FAIRLEAD_BIN, "deploy", ...args], { env });
}

it("deploys into a VPC through osls, remembers its flags, and takes over what a removed stack left", async () => {
  const aws = await startCloudFormation(local.ports.bucket);
  Object.assign(process.env, aws.environment);
  const flags = {
    repo: "https://git.example.com/fleet.git?a=b",
    branch: "2027",
    path: "./my fleet",
    concurrency: "50",
    "log-retention": "90",
    subnets: "subnet-0123abcd,subnet-4567abcd",
    "security-groups": "sg-0123abcd",
    webhook: "none",
  };
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value]);
  const { code, stdout, stderr } = await deploy([...args, "--region", "eu-west-1"]);
  expect(code, stderr).toBe(0);
  expect(stderr).toContain("to stage prod (eu-west-1)");
  expect(stdout).toMatch(/Webhook URL: +none.*--topic-arn \[AlarmTopicArn\].*status --stage prod/s);
  expect(stderr).toContain("The subnets' routes are not checked");
  expect(stdout).not.toContain("undefined");
  // The stand-in creates no queue.
  expect(stdout).toMatch(/deep +Warning +could not check.*lambda:InvokeFunction/s);

  const { template } = aws;
  const propertiesOf = (id) => template.Resources[id].Properties;
  expect(propertiesOf("PlanLambdaFunction").Environment.Variables).toMatchObject({
    FAIRLEAD_REPO: flags.repo,
    FAIRLEAD_BRANCH: flags.branch,
    FAIRLEAD_PATH: flags.path,
  });
  expect(propertiesOf("ApplyEventSourceMappingSQSApplyQueue").ScalingConfig).toEqual({ MaximumConcurrency: 50 });
  expect(propertiesOf("WebhookLogGroup").RetentionInDays).toBe(90);
  expect(propertiesOf("ApplyLambdaFunction").VpcConfig.SubnetIds).toEqual({ "Fn::Split": [",", flags.subnets] });
  expect(JSON.stringify(template)).not.toMatch(/ApiGateway|HttpApi/i);
  for (const { Properties } of Object.values(template.Resources)) {
    const archive = Properties?.Code ?? Properties?.Content;
    if (archive) expect((await local.ports.bucket.get(archive.S3Key)).toString("latin1", 0, 2)).toBe("PK");
    if (!Properties?.VpcConfig) continue;
    // The roles have no parameter for the network, so they keep this right when the functions leave the VPC.
    const policy = readStack("prod").policies.get(Properties.FunctionName.replace("fairlead-prod-", ""));
    const access = { action: "ec2:DeleteNetworkInterface", resource: "any" };
    const byCode = { ...access, context: { "lambda:SourceFunctionArn": ["arn:aws:lambda:r:1:function:f"] } };
    expect([allows(policy, access), allows(policy, byCode)]).toEqual([true, false]);
  }
  const folder = await mkdtemp(join(tmpdir(), "fairlead-test-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "template.json"), JSON.stringify(template));
  expect(await cfnLint(join(folder, "template.json"))).toEqual([]);

  const remembered = deployParams({}, await readStackOutputs("prod"));
  expect(Object.values(remembered).sort()).toEqual([...Object.values(flags), "13", "vpc"].sort());
  expect(remembered.retryConcurrency).toBe("13");

  propertiesOf("Table").TableName = process.env.FAIRLEAD_TABLE;
  Object.assign(aws, { left: true, template: undefined });
  expect(await reclaimRetained("fairlead-prod", template, "eu-west-1")).toEqual([
    "ApplyRole",
    "Table",
    "SealingKey",
    "MirrorKey",
    "WebhookKey",
  ]);
  const request = aws.requests.find(({ ChangeSetType }) => ChangeSetType === "IMPORT");
  expect(Object.values(request)).toEqual(
    expect.arrayContaining(["fairlead-prod-eu-west-1-apply", process.env.FAIRLEAD_TABLE, "key-arn"]),
  );
  expect(aws.template.Resources.SealingKey.Properties).toEqual(propertiesOf("SealingKey"));
  expect(request.TemplateBody).not.toMatch(/"Ref"|Fn::GetAtt/);
  expect(await reclaimRetained("fairlead-prod", template, "eu-west-1")).toEqual([]);

  // A first deploy that was rolled back leaves osls's own bucket in the stack, and the protected table outside it.
  const { ServerlessDeploymentBucket } = template.Resources;
  Object.assign(aws, { left: false, template: { Resources: { ServerlessDeploymentBucket } } });
  expect(await reclaimRetained("fairlead-prod", template, "eu-west-1")).toEqual(["Table"]);
  expect(Object.keys(aws.template.Resources)).toEqual(["ServerlessDeploymentBucket", "Table"]);

  // A first import that failed leaves a stack which holds nothing, and it goes. One that holds something stays.
  for (const [ResourceStatus, isKept] of [
    ["IMPORT_FAILED", false],
    ["CREATE_COMPLETE", true],
  ]) {
    const failed = { status: "IMPORT_ROLLBACK_COMPLETE", resources: [{ ResourceStatus }] };
    Object.assign(aws, failed, { template: { Resources: { Table: template.Resources.Table } } });
    expect(await reclaimRetained("fairlead-prod", template, "eu-west-1")).toEqual(isKept ? [] : ["Table"]);
  }
});

it.each([
  ["this stage is not deployed yet, so --repo is needed", {}],
  ["no AWS region is set", { AWS_REGION: undefined }],
])("says that %s, and changes nothing", async (message, variables) => {
  const aws = await startCloudFormation(local.ports.bucket);
  const result = await deploy([], { ...aws.environment, ...variables });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  expect(aws.template).toBeUndefined();
});
