/** `holdfast-a2a/protocol`: A2A's data, for a program that shows it or passes it on. It does no I/O, and runs anywhere. */

export { fromBase64, toBase64 } from "./base64.ts";
export { decomposed, SurrogateBuffer, truncate } from "./characters.ts";
export { partsOf } from "./content.ts";
export { isConversational } from "./conversational.ts";
export { isObject } from "./decode.ts";
export { checkNesting, decodeCard, decodeEvent } from "./decode-objects.ts";
export { toMilliseconds } from "./duration.ts";
export { ERRORS, invalidField } from "./errors.ts";
export { groupChunks } from "./file-chunks.ts";
export { TaskFold } from "./fold.ts";
export { NOT_FOR_OWNER, WAITS_FOR_OTHERS, waitsForOthers } from "./guest-question.ts";
export { copyJson, jsonEqual, jsonIn, toJson } from "./json.ts";
export { longNumericId, parseJson, stringifyJson } from "./json-numbers.ts";
export { WIRE_LIMITS } from "./limits.ts";
export { accepts, mediaTypeOf, overlaps } from "./media-types.ts";
export { isStreaming, OPERATION_NAMES, type OperationName, type UnaryName } from "./operations.ts";
export { HINTS_URI, SCHEMAS_URI } from "./skill-hints.ts";
export { isSettled, sameQuestion, stateInWords } from "./states.ts";
export { STRUCTURED_INPUT_URI, tagOf, yesOrNo } from "./structured-input.ts";
export { parseUrl } from "./url.ts";
