/** The design system. Its tokens are in tokens.css, and its layout classes (`stack`, `row`, `muted`…) in base.css. */
export * from "./badge.tsx";
export * from "./controls.tsx";
export * from "./icon.tsx";
export * from "./placeholders.tsx";
export * from "./quantities.ts";
export * from "./surfaces.tsx";
export * from "./tabs.tsx";
export * from "./time.tsx";
