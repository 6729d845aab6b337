export const hasWildcard = (text: string) => /[*?]/.test(text);

/** Whether a whole text fits a pattern with * and ?, in any case. No pattern makes it slow. */
export function glob(pattern: string) {
  const parts = pattern.split("*").map((part, index, { length }) => {
    const source = part.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", ".");
    return new RegExp(
      `${index === 0 ? "^" : ""}${source}${index === length - 1 ? "$" : ""}`,
      "gisu",
    );
  });
  return (text: string) => {
    let at = 0;
    return parts.every((part) => {
      part.lastIndex = at;
      const isFound = part.test(text);
      at = part.lastIndex;
      return isFound;
    });
  };
}
