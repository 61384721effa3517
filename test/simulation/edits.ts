import { STREAMS } from "./authors.ts";
import { HELD_NAMES } from "./deletions/data.ts";
import { FLAWS, FOLDER_UNITS, isDeclared, ROOT, UNITS } from "./intent.ts";

const other = (random, choices, present) => random.pick(choices.filter((choice) => choice !== present));
const declared = (intent, units) => units.filter((unit) => isDeclared(intent, unit));
const anObject = ({ objects }, random) => random.pick(Object.keys(objects));

function addObject(intent, { random, stamp }) {
  const [name, unit] = [`n${stamp}`, random.pick(declared(intent, FOLDER_UNITS))];
  intent.objects[name] = { unit, value: `v${stamp}` };
  return `add ${name} to ${unit}`;
}

/** An edit of one object, which adds one where there is none. */
const ofObject = (edit) => (intent, context) => {
  const name = anObject(intent, context.random);
  return name ? edit(intent, name, context) : addObject(intent, context);
};

/** A source spec changes. Often its new target has just moved, and no webhook has told of that. */
function respecify(unit, choices) {
  return (intent, { random, authors }) => {
    const field = random.pick(Object.keys(choices));
    intent.parents[unit] ??= ROOT;
    intent[unit][field] = other(random, choices[field], intent[unit][field]);
    if (intent[unit].range !== "git" && random.chance(0.7)) authors.advance(intent[unit], { silently: true });
    return `set the ${field} of ${unit} to ${intent[unit][field]}`;
  };
}

/** Each changes an intent in place, and answers what it did. */
export const EDITS = {
  addObject,
  changeObject: ofObject((intent, name, { stamp }) => {
    intent.objects[name].value = `v${stamp}`;
    return `set ${name} to v${stamp}`;
  }),
  moveObject: ofObject((intent, name, { random, makesNoMistakes }) => {
    const from = intent.objects[name].unit;
    const units = declared(intent, FOLDER_UNITS);
    const broken = units.filter((unit) => unit !== from && intent.flaws[unit]);
    const to = other(random, broken.length > 0 ? broken : units, from);
    intent.objects[name].unit = to;
    if (random.chance(0.3) && !makesNoMistakes) intent.flaws[to] ??= "unbuildable";
    return `move ${name} from ${from} to ${to}${intent.flaws[to] ? `, which is ${intent.flaws[to]}` : ""}`;
  }),
  removeObject: ofObject((intent, name) => {
    delete intent.objects[name];
    return `remove ${name}`;
  }),
  changeData(intent, context) {
    const { random } = context;
    if (!intent.data) return EDITS.moveObject(intent, context);
    if (random.chance(0.2)) {
      const unit = random.pick(["one", "two"]);
      intent.flaws[unit] = "blank";
      return `save the kustomization of ${unit} empty`;
    }
    const name = random.pick(HELD_NAMES);
    intent.data[name] = random.chance(0.6) ? undefined : random.pick(declared(intent, FOLDER_UNITS));
    return intent.data[name] ? `put ${name} into ${intent.data[name]}` : `remove ${name}`;
  },
  toggleUnit({ parents }, { random }) {
    const unit = random.pick(["addons", "two", "app", "web"]);
    const parent = unit === "addons" ? "fleet" : ROOT;
    parents[unit] = parents[unit] ? undefined : parent;
    return `${parents[unit] ? "add" : "remove"} ${unit}`;
  },
  moveUnit({ parents }, { random }) {
    const unit = random.pick(["two", "web"]);
    parents.addons = "fleet";
    parents[unit] = other(random, [ROOT, "addons"], parents[unit]);
    return `put ${unit} under ${parents[unit]}`;
  },
  changeAppSource: respecify("app", STREAMS.app),
  changeAppPath: respecify("app", { path: ["blue", "green"] }),
  changeChartSpec: respecify("web", { ...STREAMS.web, range: [...STREAMS.web.range, "git"] }),
  changeValues({ web }, { stamp }) {
    web.text = `text-${stamp}`;
    return `set the values of web to ${web.text}`;
  },
  changeChartInGit({ web }, { stamp }) {
    web.chartInGit = stamp;
    return `set the chart in Git to ${stamp}`;
  },
  changeSetting(intent, { stamp }) {
    intent.setting = `setting-${stamp}`;
    return `set ${intent.setting}`;
  },
  toggleFlaw(intent, { random }) {
    const { flaws, clusters } = intent;
    const fixed = random.chance(0.3) && random.pick(Object.keys(flaws));
    if (fixed) {
      delete flaws[fixed];
      return `fix ${fixed}`;
    }
    const name = random.pick([...declared(intent, UNITS), clusters.at(-1)]);
    flaws[name] = random.pick(FLAWS[name] ?? ["invalid"]);
    return `make ${name} ${flaws[name]}`;
  },
};
