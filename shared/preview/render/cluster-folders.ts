import { posix } from "node:path";
import { InputError } from "../../diagnostics/errors.ts";
import { type Json, listAt, stringAt } from "../../formats/json.ts";
import { resolveInside } from "../../formats/snapshot.ts";
import { parseYaml } from "../../formats/yaml/read.ts";

type YamlText = readonly [path: string, text: string];

/** A file names a path to build. */
interface Link {
  readonly file: string;
  readonly path: string;
  /** By a Flux Kustomization, and not as a base of kustomize. */
  readonly isUnit: boolean;
}

/** One cluster may well be the base of another, so only its name tells a base from a cluster. */
const BASE_NAME = /\/(_.*|bases?|common|components|defaults?|shared|templates?)$/;

const isIn = (folder: string, path: string): boolean => folder === "." || `${path}/`.startsWith(`${folder}/`);

function valuesIn([file, text]: YamlText): Json[] {
  try {
    return parseYaml(text, { file, dialect: "values" }).map(({ value }) => value);
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

function linksIn([file, text]: YamlText): Link[] {
  const isKustomize = /(^|\/)kustomization\.ya?ml$/.test(file);
  if (!isKustomize && !/kind\W+Kustomization/.test(text)) return [];
  return valuesIn([file, text]).flatMap((value) => {
    const isUnit = stringAt(value, "apiVersion")?.startsWith("kustomize.toolkit.fluxcd.io/") === true;
    const bases = isKustomize ? ["resources", "bases", "components"].flatMap((field) => listAt(value, field)) : [];
    return (isUnit ? [stringAt(value, "spec", "path")] : bases)
      .flatMap((path) =>
        typeof path === "string" ? (resolveInside(isUnit ? "." : posix.dirname(file), path) ?? []) : [],
      )
      .map((path) => ({ file, path, isUnit }));
  });
}

/** The links in a folder, and in all that those lead to. */
function linksFrom(folder: string, links: readonly Link[]): Link[] {
  const paths = new Set([folder]);
  const reached = new Set<Link>();
  for (const path of paths) {
    for (const link of links.filter(({ file }) => isIn(path, file))) {
      reached.add(link);
      paths.add(link.path);
    }
  }
  return [...reached];
}

/**
 * Of the folders that only a convention makes clusters, those that are no part of another cluster, or of one of `roots`.
 * A part is what that cluster's Kustomizations deploy, be they suspended or not, or what it takes as a base.
 */
export function withoutParts(
  given: readonly string[],
  files: readonly YamlText[],
  roots: readonly string[] = [],
): string[] {
  const folders = [...new Set(given)];
  const all = [...new Set([...folders, ...roots])];
  if (folders.length === 0 || all.length === 1) return folders;
  const links = files.flatMap(linksIn);
  const reach = new Map(all.map((folder) => [folder, linksFrom(folder, links)]));
  const isPartOf = (folder: string, other: string): boolean => {
    const inward = (reach.get(other) ?? []).filter(({ file, path }) => isIn(folder, path) && !isIn(folder, file));
    if (BASE_NAME.test(folder)) return inward.length > 0;
    const deployed = inward.filter(({ isUnit }) => isUnit);
    const isDeployed = (file: string): boolean => deployed.some(({ path }) => isIn(path, file));
    return deployed.length > 0 && files.every(([file]) => !isIn(folder, file) || isDeployed(file));
  };
  return folders.filter(
    (folder) => !all.some((other) => other !== folder && isPartOf(folder, other) && !isPartOf(other, folder)),
  );
}
