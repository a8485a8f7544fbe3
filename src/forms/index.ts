/** `holdfast-a2a/forms`: a stranger's JSON Schema as the fields of a form, in no framework's terms. It runs anywhere. */

export { type Field, type FieldOption, fieldFor, jsonField } from "./fields.ts";
export { errorsByField, type FormReading, pointerTo, readForm } from "./values.ts";
