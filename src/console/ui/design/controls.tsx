import type { ComponentChildren, ComponentProps, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon, type IconName } from "./icon.tsx";

type ButtonProps = Omit<ComponentProps<"button">, "class"> & {
  variant?: "plain" | "primary" | "danger" | "ghost";
  small?: boolean;
  /** A button with only an icon needs an `aria-label`, which is its tooltip too. */
  icon?: IconName;
  busy?: boolean;
};

export function Button({ variant = "plain", small, icon, busy, disabled, children, ...rest }: ButtonProps): VNode {
  return (
    <button
      type="button"
      class={`button ${variant} ${small ? "small" : ""} ${children ? "" : "square"}`}
      title={rest["aria-label"]}
      disabled={disabled || busy}
      {...rest}
    >
      {busy ? <span class="spinner" /> : icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** Copies `text`. It shows its children, or only an icon. */
export function CopyButton(props: { text: string; label: string; children?: ComponentChildren }): VNode {
  const [icon, setIcon] = useState<IconName>("copy");
  useEffect(() => {
    if (icon === "copy") return;
    const timer = setTimeout(() => setIcon("copy"), 1500);
    return () => clearTimeout(timer);
  }, [icon]);
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(props.text).then(
      () => setIcon("check"),
      () => setIcon("alert"),
    );
  return (
    <Button variant="ghost" small icon={icon} aria-label={props.label} onClick={copy}>
      {props.children}
    </Button>
  );
}

/** An id or an address on one line, cut to fit. With `href` it is a link. */
export function Copyable({ text, label, href }: { text: string; label: string; href?: string }): VNode {
  return (
    <span class="line">
      <code class="truncate" title={text}>
        {href ? <a href={href}>{text}</a> : text}
      </code>
      <CopyButton text={text} label={label} />
    </span>
  );
}

/** Labels the one input, select or textarea inside it. */
export function Field(props: { label: string; hint?: string; error?: string; children: ComponentChildren }): VNode {
  return (
    <div class="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
      <label class="field">
        <span class="field-label">{props.label}</span>
        {props.children}
      </label>
      {props.hint && <span class="muted small">{props.hint}</span>}
      {props.error && (
        <span class="field-error" role="alert">
          {props.error}
        </span>
      )}
    </div>
  );
}
