/** `holdfast-a2a/schemas`: the schemas of skills and questions, and checking values against them, for any runtime. */
export { skillsOf } from "../protocol/skill-hints.ts";
export { answerPart, questionOf } from "../protocol/structured-input.ts";
export { jsonSchema, SchemaError } from "./json-schema.ts";
