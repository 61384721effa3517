import {
  CloudFormationClient,
  CreateChangeSetCommand,
  ExecuteChangeSetCommand,
  type ResourceToImport,
  waitUntilChangeSetCreateComplete,
  waitUntilStackImportComplete,
} from "@aws-sdk/client-cloudformation";
import { DescribeTableCommand, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { GetRoleCommand, IAMClient } from "@aws-sdk/client-iam";
import { DescribeSecretCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { AWS_CLIENT_OPTIONS, isAwsError } from "../../shared/model/aws-client.ts";
import { type Json, type JsonObject, objectAt, stringAt, stringifyJson } from "../../shared/model/json.ts";

type Finder = (properties: JsonObject, region: string) => Promise<Record<string, string>>;

/** For each type that the stack retains, how CloudFormation identifies one. Each throws if there is none. */
const FINDERS: Readonly<Record<string, Finder>> = {
  async "AWS::DynamoDB::Table"(properties) {
    const TableName = stringAt(properties, "TableName") ?? "";
    await new DynamoDBClient(AWS_CLIENT_OPTIONS).send(new DescribeTableCommand({ TableName }));
    return { TableName };
  },
  async "AWS::SecretsManager::Secret"(properties) {
    const describe = new DescribeSecretCommand({ SecretId: stringAt(properties, "Name") });
    const { ARN = "" } = await new SecretsManagerClient(AWS_CLIENT_OPTIONS).send(describe);
    return { Id: ARN };
  },
  async "AWS::IAM::Role"(properties, region) {
    const RoleName = stringAt(properties, "RoleName", "Fn::Sub")?.replace("${AWS::Region}", region) ?? "";
    await new IAMClient(AWS_CLIENT_OPTIONS).send(new GetRoleCommand({ RoleName }));
    return { RoleName };
  },
};

async function findRetained(resources: JsonObject, region: string): Promise<ResourceToImport[]> {
  const found: ResourceToImport[] = [];
  for (const [LogicalResourceId, resource] of Object.entries(resources)) {
    const ResourceType = stringAt(resource, "Type") ?? "";
    const find = FINDERS[ResourceType];
    if (find === undefined || !stringAt(resource, "DeletionPolicy")?.startsWith("Retain")) continue;
    try {
      const ResourceIdentifier = await find(objectAt(resource, "Properties"), region);
      found.push({ LogicalResourceId, ResourceType, ResourceIdentifier });
    } catch (error) {
      if (!isAwsError(error, "ResourceNotFoundException") && !isAwsError(error, "NoSuchEntityException")) throw error;
    }
  }
  return found;
}

/** A role's policies name resources that are not there yet. The deploy that follows adds them. */
function alone(resource: JsonObject): JsonObject {
  const Properties = { ...objectAt(resource, "Properties"), Policies: undefined, ManagedPolicyArns: undefined };
  return { ...resource, DeletionPolicy: "Retain", Properties };
}

/**
 * Makes a new stack of what a removed one left behind, since a deploy cannot create what exists already.
 * Answers the logical ids. With nothing left behind, it does nothing.
 */
export async function reclaimRetained(StackName: string, template: Json, region: string): Promise<string[]> {
  const ResourcesToImport = await findRetained(objectAt(template, "Resources"), region);
  const ids = ResourcesToImport.map(({ LogicalResourceId = "" }) => LogicalResourceId);
  if (ids.length === 0) return [];
  const Resources = Object.fromEntries(ids.map((id) => [id, alone(objectAt(template, "Resources", id))]));
  const client = new CloudFormationClient(AWS_CLIENT_OPTIONS);
  const changeSet = { StackName, ChangeSetName: "reclaim" };
  const waiter = { client, minDelay: 2, maxDelay: 10, maxWaitTime: 900 };
  await client.send(
    new CreateChangeSetCommand({
      ...changeSet,
      ChangeSetType: "IMPORT",
      Capabilities: ["CAPABILITY_NAMED_IAM"],
      TemplateBody: stringifyJson({ Resources }),
      ResourcesToImport,
    }),
  );
  await waitUntilChangeSetCreateComplete(waiter, changeSet);
  await client.send(new ExecuteChangeSetCommand(changeSet));
  await waitUntilStackImportComplete(waiter, { StackName });
  return ids;
}
