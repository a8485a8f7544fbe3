import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { answerPart, type Message, type Part, questionOf, sendRequest, type Task } from "../../../client/index.ts";
import { Notice, reasonOf } from "../design/index.ts";
import { SchemaForm } from "./schema-form.tsx";

const FREE_TEXT = { type: "string", maxLength: Number.POSITIVE_INFINITY };

export interface AnswerFormProps {
  task: Task;
  /** Sends the message, which names the task and the question. A rejection is shown, and what was typed is kept. */
  onAnswer(message: Message): Promise<unknown>;
}

/** Takes a person's answer to the question that `task` waits at. The question's own text is the caller's to show. */
export function AnswerForm({ task, onAnswer }: AnswerFormProps): JSX.Element | null {
  const question = useMemo(() => questionOf(task), [task.id, task.status.state, task.status.message?.messageId]);
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState<string>();
  if (!question) return null;

  async function send(part: Part): Promise<void> {
    setBusy(true);
    setFailure(undefined);
    try {
      await onAnswer(sendRequest(part, { task }).message);
    } catch (error) {
      setFailure(reasonOf(error));
    } finally {
      setBusy(false);
    }
  }
  const { schema, id, errors, needsPerson, askedBy } = question;
  const notes = [needsPerson && "Only a person may answer", askedBy && `Passed up from ${askedBy}`].filter(Boolean);
  return (
    <div class="stack tight">
      <SchemaForm
        // A question that is asked again keeps its id, and so what was typed.
        key={`${task.id} ${id ?? task.status.message?.messageId} ${JSON.stringify(schema)}`}
        schema={schema ?? FREE_TEXT}
        name="Answer"
        action="Send answer"
        errors={errors}
        busy={busy}
        plain={schema === undefined}
        onSubmit={(value) =>
          send(schema === undefined ? { text: String(value) } : answerPart(question, value, { by: "person" }))
        }
      >
        {notes.length > 0 && <small>{notes.join(" · ")}</small>}
      </SchemaForm>
      {failure && <Notice tone="danger">{failure}</Notice>}
    </div>
  );
}
