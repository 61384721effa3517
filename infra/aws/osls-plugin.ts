// osls loads this from a folder that has no other code, so it imports nothing.

interface Resource {
  DependsOn?: string | string[];
  readonly Properties?: unknown;
}

interface Osls {
  readonly service: {
    readonly provider: { readonly compiledCloudFormationTemplate: { readonly Resources: Record<string, Resource> } };
  };
}

function dropImpliedDependencies(resource: Resource): void {
  const properties = JSON.stringify(resource.Properties ?? {});
  const isImplied = (id: string): boolean =>
    properties.includes(`{"Ref":"${id}"}`) || properties.includes(`{"Fn::GetAtt":["${id}",`);
  const needed = [resource.DependsOn ?? []].flat().filter((id) => !isImplied(id));
  if (needed.length > 0) resource.DependsOn = needed;
  else delete resource.DependsOn;
}

/** osls states dependencies that a reference already implies, and cfn-lint warns of each. */
export default class TidyTemplate {
  readonly hooks: Record<string, () => void>;

  constructor({ service }: Osls) {
    this.hooks = {
      "before:aws:package:finalize:saveServiceState": () =>
        Object.values(service.provider.compiledCloudFormationTemplate.Resources).forEach(dropImpliedDependencies),
    };
  }
}
