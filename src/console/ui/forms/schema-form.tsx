import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { AnswerError, JsonSchema } from "../../../client/index.ts";
import { errorsByField, fieldFor, jsonField, readForm } from "../../../forms/index.ts";
import { FieldView, type FormState } from "./field-view.tsx";
import "./forms.css";

export interface SchemaFormProps {
  /** Read once. Give the form a new `key` for another schema. */
  schema: JsonSchema;
  /** What the value is called, such as "Answer". */
  name: string;
  /** The words on the button. */
  action: string;
  initial?: unknown;
  /** What the agent found wrong. Each is shown at its field until that is changed. Keep the array while it holds. */
  errors?: readonly AnswerError[];
  busy?: boolean;
  /** Offers no JSON editor. */
  plain?: boolean;
  onSubmit(value: unknown): void;
  /** Shown beside the button. */
  children?: ComponentChildren;
}

/** A form made from a JSON Schema. As JSON, any value can be sent, so that the agent's own check can be tried. */
export function SchemaForm({
  schema,
  name,
  action,
  initial,
  errors,
  busy,
  plain,
  onSubmit,
  children,
}: SchemaFormProps): JSX.Element {
  const [field, setField] = useState(() => fieldFor(schema, schema, initial));
  const [hasFields] = useState(!plain && field.kind !== "json");
  const [shown, setShown] = useState<readonly AnswerError[]>([]);
  const [refusals, setRefusals] = useState(0);
  const element = useRef<HTMLFormElement>(null);
  const filled = readForm(field);

  function refuse(found: readonly AnswerError[]): void {
    setShown(found);
    setRefusals((count) => count + 1);
  }
  // Only a form that was submitted takes the focus.
  useLayoutEffect(() => (refusals > 0 ? refuse : setShown)(errors ?? []), [errors]);
  useLayoutEffect(() => {
    const invalid = ":is(input, select, textarea)[aria-invalid=true], [aria-invalid=true] input";
    if (refusals > 0) element.current?.querySelector<HTMLElement>(invalid)?.focus();
  }, [refusals]);

  function submit(event: Event): void {
    event.preventDefault();
    if (busy) return;
    const { value, errors: found } = readForm(field);
    refuse(found);
    if (found.length === 0) onSubmit(value);
  }
  function switchEditor(): void {
    if (filled.isPartial) return refuse(filled.errors);
    setField(field.kind === "json" ? fieldFor(schema, schema, filled.value) : jsonField(filled.value));
    setShown([]);
  }
  const form: FormState = {
    root: schema,
    errors: errorsByField(shown, filled.pointers),
    change(pointer, edit) {
      edit();
      setShown(shown.filter(({ instanceLocation }) => !`${instanceLocation}/`.startsWith(`${pointer}/`)));
    },
  };
  return (
    <form class="schema-form" ref={element} aria-label={name} onSubmit={submit} noValidate>
      <FieldView field={field} name={name} pointer="" form={form} />
      <div class="row">
        <button type="submit" class="button primary" disabled={busy}>
          {action}
        </button>
        {hasFields && (
          <button type="button" class="button ghost" onClick={switchEditor}>
            {field.kind === "json" ? "Edit as a form" : "Edit as JSON"}
          </button>
        )}
        {children}
      </div>
    </form>
  );
}
