import type { JSX } from "preact";
import { useId } from "preact/hooks";
import { type Field, fieldFor, pointerTo } from "../../../forms/index.ts";
import { truncate } from "../../../protocol/index.ts";
import { Button } from "../design/index.ts";

const MAX_BUTTONS = 4;
const PLACEHOLDERS = new Map([
  ["date", "2030-12-31"],
  ["date-time", "2030-12-31T09:00:00Z"],
  ["time", "09:00:00"],
  ["email", "name@example.com"],
  ["uri", "https://"],
]);

function placeholderOf({ kind, schema: { examples, format } }: Field): string | undefined {
  if (kind === "json") return "JSON";
  const [example] = Array.isArray(examples) ? examples : [];
  if (typeof example === "string" && example) return truncate(example, 200);
  return typeof format === "string" ? PLACEHOLDERS.get(format) : undefined;
}

export interface FormState {
  readonly root: unknown;
  readonly errors: ReadonlyMap<string, string>;
  /** Makes a change to the field at `pointer`, and draws the form again. */
  change(pointer: string, edit: () => unknown): void;
}

interface Props<Kind = Field["kind"]> {
  field: Field & { kind: Kind };
  name: string;
  pointer: string;
  form: FormState;
}

/** "unitPrice" and "unit_price" as "Unit price". */
function inWords(name: string): string {
  const words = name
    .slice(0, 200)
    .replace(/([a-z])([A-Z])(?=[a-z])/g, (_, end, start) => `${end} ${start.toLowerCase()}`);
  return words.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}

function Members({ field, name, pointer, form }: Props<"object">): JSX.Element {
  const set = (members?: Map<string, Field>): void => form.change(pointer, () => Object.assign(field, { members }));
  const add = (): void =>
    form.change(pointer, () =>
      Object.assign(field, fieldFor(form.root, field.schema, {}), {
        required: field.required,
        nullable: field.nullable,
      }),
    );
  return (
    <>
      {[...(field.members ?? [])].map(([key, member]) => (
        <FieldView key={key} field={member} name={inWords(key)} pointer={pointerTo(pointer, key)} form={form} />
      ))}
      {(!field.required || field.nullable) && (
        <Button small onClick={field.members ? () => set() : add}>
          {field.members ? "Remove" : "Add"} {name.toLowerCase()}
        </Button>
      )}
    </>
  );
}

function Items({ field, name, pointer, form }: Props<"list">): JSX.Element {
  const add = (): void => form.change(pointer, () => field.items.push(fieldFor(form.root, field.schema.items)));
  return (
    <>
      {field.items.map((item, index) => (
        <div class="schema-item" key={item}>
          <FieldView field={item} name={`${name} ${index + 1}`} pointer={pointerTo(pointer, index)} form={form} />
          <Button
            variant="ghost"
            icon="close"
            aria-label={`Remove ${name} ${index + 1}`}
            onClick={() => form.change(pointer, () => field.items.splice(index, 1))}
          />
        </div>
      ))}
      <Button small icon="plus" onClick={add}>
        Add to {name.toLowerCase()}
      </Button>
    </>
  );
}

/** One field with its label, its description and its error. */
export function FieldView(props: Props): JSX.Element | null {
  const { field, pointer, form } = props;
  const id = useId();
  const name = field.title ?? props.name;
  const { description } = field;
  const error = form.errors.get(pointer);
  const described = { "aria-invalid": error !== undefined, "aria-describedby": `${id}-notes` };
  // A default fills the field in, so leaving it out is no choice of its own.
  const isOptional = field.nullable || (!field.required && field.schema.default === undefined);
  const label = [name, isOptional && <small key="optional"> optional</small>];
  const notes = (
    <div id={`${id}-notes`} class="schema-notes">
      {description && <small>{description}</small>}
      {error && (
        <small class="schema-error" role="alert">
          {error}
        </small>
      )}
    </div>
  );
  const single = (control: JSX.Element): JSX.Element => (
    <div class="schema-field">
      <label for={id}>{label}</label>
      {control}
      {notes}
    </div>
  );
  const group = (content: JSX.Element): JSX.Element => (
    <fieldset class={`schema-field schema-${field.kind}`} {...described}>
      <legend>{label}</legend>
      {field.kind === "choice" ? [content, notes] : [notes, content]}
    </fieldset>
  );

  if (field.kind === "object") return group(<Members {...props} field={field} name={name} />);
  if (field.kind === "list") return group(<Items {...props} field={field} name={name} />);
  if (field.kind === "choice" || field.kind === "union") {
    // A constant is sent, and there is nothing to ask.
    if (field.required && field.options.length === 1 && field.chosen === 0 && !error) return null;
    const options = field.options.map((option, index) => ({ label: option.label, index }));
    if (isOptional) options.push({ label: "Not set", index: -1 });
    const choose = (index: number): void =>
      form.change(pointer, () => {
        field.chosen = index;
        if (field.kind === "union")
          field.inner = index < 0 ? undefined : fieldFor(form.root, field.options[index]?.value);
      });
    const chooser =
      options.length > MAX_BUTTONS
        ? single(
            <select
              id={id}
              value={field.chosen}
              onChange={(event) => choose(Number(event.currentTarget.value))}
              {...described}
            >
              {!isOptional && (
                <option value={-1} disabled>
                  Choose…
                </option>
              )}
              {options.map(({ label, index }) => (
                <option key={index} value={index}>
                  {label}
                </option>
              ))}
            </select>,
          )
        : group(
            <div class="schema-options">
              {options.map(({ label, index }) => (
                <label key={index}>
                  <input type="radio" name={id} checked={index === field.chosen} onChange={() => choose(index)} />
                  {label}
                </label>
              ))}
            </div>,
          );
    if (field.kind === "choice" || !field.inner) return chooser;
    return (
      <div class="schema-variant">
        {chooser}
        <FieldView
          key={field.inner}
          field={field.inner}
          name={`${name} value`}
          pointer={pointer}
          form={{ ...form, errors: new Map([...form.errors].filter(([at]) => at !== pointer)) }}
        />
      </div>
    );
  }

  const { format, maxLength, writeOnly } = field.schema;
  const typed = {
    id,
    value: field.text,
    placeholder: placeholderOf(field),
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      form.change(pointer, () => Object.assign(field, { text: currentTarget.value })),
    ...described,
  };
  if (field.kind === "json") return single(<textarea class="schema-json" spellcheck={false} {...typed} />);
  if (field.text.includes("\n") || Number(maxLength) > 200) return single(<textarea {...typed} />);
  if (format === "password" || writeOnly === true)
    return single(<input type="password" autocomplete="off" {...typed} />);
  return single(<input type="text" autocomplete="off" class={`schema-${field.kind}`} {...typed} />);
}
