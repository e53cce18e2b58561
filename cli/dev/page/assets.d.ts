/** Imported `with { type: "text" }`, which puts them in the bundle as strings. */
declare module "*.css" {
  const text: string;
  export default text;
}

declare module "*/browser.js" {
  const text: string;
  export default text;
}
