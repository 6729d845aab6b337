/** What the names of types and methods tell. */

const QUALIFIER = /((?:[A-Za-z_]\w*\.)+)/;

/** Splits a type's name so that every odd part is a namespace. */
export const splitQualifiers = (name: string) => name.split(QUALIFIER);

/** The same for a method's name, whose type stays with it, and whose type arguments recede too. */
export function splitMethod(name: string) {
  const [, namespace = "", type = "", typeArguments = "", rest = name] =
    /^((?:[A-Za-z_]\w*\.)*)(\w+)((?:<.*>)?)(\.(?:[^.<>]|<\w*>)+)$/.exec(name) ?? [];
  if (typeArguments) return ["", namespace, `${type}<`, typeArguments.slice(1, -1), `>${rest}`];
  return type ? ["", namespace, type + rest] : splitQualifiers(name);
}

/** "Dictionary<String, Session>" */
export const shortType = (name: string) =>
  splitQualifiers(name)
    .filter((_, index) => index % 2 === 0)
    .join("");

/** Puts "<…>" for type arguments, which in the frames of async methods run over several lines. */
export function withoutArguments(name: string) {
  let [kept, depth] = ["", 0];
  for (const character of name) {
    if (depth === 0) kept += character;
    if (character === "<" && (depth > 0 || /\w<$/.test(kept.slice(-2)))) depth++;
    else if (character === ">" && depth > 0 && --depth === 0) kept += "…>";
  }
  return depth === 0 ? kept : name;
}

/** "Catalog.Similarity", with the method that a lambda or a state machine is in. */
export function shortMethod(name: string) {
  if (name.includes("!")) return name.slice(name.indexOf("!") + 1);
  if (/^0x|\+0x/.test(name)) return name;
  const bare = withoutArguments(name).replace(/\.<>c\w*|<…>/g, "");
  const parts = bare.split(/\.(?![^<]*>|c?ctor$)/);
  return parts.slice(/^<.*>d__/.test(parts.at(-2) ?? "") ? -3 : -2).join(".");
}
