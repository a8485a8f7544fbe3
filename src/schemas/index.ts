/** What is public of the schemas of skills and questions, and of checking values against them. */
export { skillsOf } from "../protocol/skill-hints.ts";
export { answerPart, questionOf } from "../protocol/structured-input.ts";
export { jsonSchema, SchemaError } from "./json-schema.ts";
