report:
  tool: holdfast
  tool_version: 0.1.0
  language: TypeScript
  repository: null
  maintainer: The Holdfast project
  report_date: 2027-01-02
  spec_version: "0.2"
  spec_revision: 2026-08-17
  a2a_versions: ["1.0"]
  agent_tested: The agents of test/cli, on Holdfast, on @a2a-js/sdk 1.3, and scripted
  agent_tck_conformant: unknown
  transports_covered: [HTTP+JSON, JSON-RPC, gRPC]
  tier_claimed: 1

summary:
  tier_1: { total: 39, pass: 39, partial: 0, fail: 0, not_measured: 0, na: 0, satisfied: true }
  tier_2: { total: 15, pass: 14, partial: 1, fail: 0, not_measured: 0, na: 0, satisfied: false }
  tier_3: { total: 12, pass: 12, partial: 0, fail: 0, not_measured: 0, na: 0, satisfied: false }

requirements:
  A2ACLI_CARD_GET_001:
    {
      tier: 1,
      area: CARD_GET,
      spec: "§10.1, §13",
      requirement: "Cards from a host, a URL or a file",
      status: pass,
      note: null,
    }
  A2ACLI_SEND_001: { tier: 1, area: SEND, spec: "§10.2", requirement: "Send a message", status: pass, note: null }
  A2ACLI_SEND_002:
    { tier: 1, area: SEND, spec: "§10.2, §6.5", requirement: "Wait by default; `--async`", status: pass, note: null }
  A2ACLI_SEND_003:
    {
      tier: 1,
      area: SEND,
      spec: "§10.2, §9.2",
      requirement: "`--stream`, and a bare Message",
      status: pass,
      note: null,
    }
  A2ACLI_SEND_004: { tier: 1, area: SEND, spec: "§10.2", requirement: "Artifacts are shown", status: pass, note: null }
  A2ACLI_SEND_005: { tier: 1, area: SEND, spec: "§10.2", requirement: "`--media-type`", status: pass, note: null }
  A2ACLI_SEND_006: { tier: 1, area: SEND, spec: "§10.2", requirement: "Ordered parts", status: pass, note: null }
  A2ACLI_TASK_GET_001: { tier: 1, area: TASK_GET, spec: "§10.3", requirement: "`task get`", status: pass, note: null }
  A2ACLI_TASK_CANCEL_001:
    { tier: 1, area: TASK_CANCEL, spec: "§10.4", requirement: "`task cancel`", status: pass, note: null }
  A2ACLI_INTERACT_001:
    { tier: 1, area: INTERACT, spec: "§8.1", requirement: "`--context-id`", status: pass, note: null }
  A2ACLI_INTERACT_002: { tier: 1, area: INTERACT, spec: "§8.1", requirement: "`--task-id`", status: pass, note: null }
  A2ACLI_INTERACT_003:
    { tier: 1, area: INTERACT, spec: "§4.1, §4", requirement: "No invented ids", status: pass, note: null }
  A2ACLI_INTERACT_004:
    {
      tier: 1,
      area: INTERACT,
      spec: "§8.2",
      requirement: "Ids, state and the command to go on",
      status: pass,
      note: null,
    }
  A2ACLI_INTERACT_005:
    {
      tier: 1,
      area: INTERACT,
      spec: "§6.3, §4.1, §8.3",
      requirement: "No state between runs",
      status: pass,
      note: null,
    }
  A2ACLI_TASK_POLL_001:
    { tier: 1, area: TASK_POLL, spec: "§9.3", requirement: "`task get --wait`", status: pass, note: null }
  A2ACLI_TASK_POLL_002:
    { tier: 1, area: TASK_POLL, spec: "§9.3", requirement: "`--poll-interval`, `--timeout`", status: pass, note: null }
  A2ACLI_TASK_POLL_003:
    {
      tier: 1,
      area: TASK_POLL,
      spec: "§9.1, §9.3",
      requirement: "Stops at a question, and not at an unspecified state",
      status: pass,
      note: null,
    }
  A2ACLI_TASK_POLL_004:
    {
      tier: 1,
      area: TASK_POLL,
      spec: "§9.3",
      requirement: "Polls when a stream fails",
      status: pass,
      note: "At once if the stream is garbled or subscribing is refused, and otherwise after a minute of trying to resume",
    }
  A2ACLI_OUT_001:
    {
      tier: 1,
      area: OUT,
      spec: "§11.1, §11.5, §8.2",
      requirement: "Ids and state; streams kept apart",
      status: pass,
      note: "The protocol's objects for `task push-config` have no context or state, so with JSON those go to standard error",
    }
  A2ACLI_OUT_002:
    { tier: 1, area: OUT, spec: "§11.3, App. B", requirement: "One JSON document", status: pass, note: null }
  A2ACLI_OUT_003:
    { tier: 1, area: OUT, spec: "§11.3, §11.4, App. B", requirement: "JSON lines", status: pass, note: null }
  A2ACLI_OUT_004:
    { tier: 1, area: OUT, spec: "§11.4, App. B, App. D", requirement: "Error codes", status: pass, note: null }
  A2ACLI_OUT_005: { tier: 1, area: OUT, spec: "§11.2, §6.1", requirement: "The text form", status: pass, note: null }
  A2ACLI_OUT_006: { tier: 1, area: OUT, spec: "§11.5", requirement: "Ids with `--async`", status: pass, note: null }
  A2ACLI_EXIT_001: { tier: 1, area: EXIT, spec: "§11.6, App. D", requirement: "Exit codes", status: pass, note: null }
  A2ACLI_EXIT_002:
    { tier: 1, area: EXIT, spec: "§6.6, §11.6", requirement: "A failed task exits 0", status: pass, note: null }
  A2ACLI_AUTH_001:
    { tier: 1, area: AUTH, spec: "§12.1", requirement: "Bearer tokens and API keys", status: pass, note: null }
  A2ACLI_AUTH_002:
    { tier: 1, area: AUTH, spec: "§12.1, §6.5", requirement: "Variables for credentials", status: pass, note: null }
  A2ACLI_AUTH_003:
    { tier: 1, area: AUTH, spec: "§12.1, §6.5", requirement: "`--insecure` warns", status: pass, note: null }
  A2ACLI_AUTH_004:
    {
      tier: 1,
      area: AUTH,
      spec: "§12.1, §7.2",
      requirement: "Credentials are hidden",
      status: pass,
      note: "Short ones only as words or values",
    }
  A2ACLI_TX_001: { tier: 1, area: TX, spec: "§13.1", requirement: "The card's transports", status: pass, note: null }
  A2ACLI_TX_002: { tier: 1, area: TX, spec: "§13.1, §6.5", requirement: "`--transport`", status: pass, note: null }
  A2ACLI_TX_003: { tier: 1, area: TX, spec: "§13.1", requirement: "The interface's tenant", status: pass, note: null }
  A2ACLI_VER_001:
    {
      tier: 1,
      area: VER,
      spec: "§13.2",
      requirement: "An explicit version, and no silent 0.3",
      status: pass,
      note: "§13.2 demands an opt-in for 0.3, which is `--a2a-version 0.3`. `mcp` and `console`, which the specification does not define, take the newest version offered",
    }
  A2ACLI_DEFAULT_001:
    { tier: 1, area: DEFAULT, spec: "§6.5", requirement: "The six defaults", status: pass, note: null }
  A2ACLI_CONFIG_001: { tier: 1, area: CONFIG, spec: "§8.3", requirement: "Saved settings", status: pass, note: null }
  A2ACLI_CLI_001:
    {
      tier: 1,
      area: CLI,
      spec: "§7.1, §7.2, §6.5",
      requirement: "`help`, `--help`, `--version`",
      status: pass,
      note: null,
    }
  A2ACLI_SKILL_001:
    { tier: 1, area: SKILL, spec: "§14.1, §14.2", requirement: "One lean skill", status: pass, note: null }
  A2ACLI_SKILL_002:
    { tier: 1, area: SKILL, spec: "§14.3", requirement: "The skill restates no rule", status: pass, note: null }
  A2ACLI_CARD_GET_002: { tier: 2, area: CARD_GET, spec: "§10.1", requirement: "`--validate`", status: pass, note: null }
  A2ACLI_TASK_LIST_001:
    { tier: 2, area: TASK_LIST, spec: "§7.1, App. A", requirement: "`task list`", status: pass, note: null }
  A2ACLI_TASK_SUBSCRIBE_001:
    { tier: 2, area: TASK_SUBSCRIBE, spec: "§7.1, §9.2", requirement: "`task subscribe`", status: pass, note: null }
  A2ACLI_TASK_SUBSCRIBE_002:
    {
      tier: 2,
      area: TASK_SUBSCRIBE,
      spec: "§9.4, §9.2",
      requirement: "A cut stream resumes",
      status: pass,
      note: "Tested on `send --stream`, which resumes in the same way",
    }
  A2ACLI_AUTH_005: { tier: 2, area: AUTH, spec: "§12.2", requirement: "Device code", status: pass, note: null }
  A2ACLI_AUTH_006: { tier: 2, area: AUTH, spec: "§12.2", requirement: "Client credentials", status: pass, note: null }
  A2ACLI_AUTH_007:
    {
      tier: 2,
      area: AUTH,
      spec: "§12.2",
      requirement: "Saved tokens",
      status: pass,
      note: "A file with mode 0600, not the system's keychain",
    }
  A2ACLI_TX_004: { tier: 2, area: TX, spec: "§13.1", requirement: "Two transports", status: pass, note: null }
  A2ACLI_VER_003:
    { tier: 2, area: VER, spec: "§13.3", requirement: "Capabilities are checked first", status: pass, note: null }
  A2ACLI_CONFIG_002:
    {
      tier: 2,
      area: CONFIG,
      spec: "§8.3",
      requirement: "Precedence; `config show`",
      status: pass,
      note: "§6.5 leaves it to the tool which options a file may set. A `.env` that is only found cannot set all",
    }
  A2ACLI_DOWNLOAD_001:
    { tier: 2, area: DOWNLOAD, spec: "§7.1", requirement: "`task download`", status: pass, note: null }
  A2ACLI_OUT_007:
    {
      tier: 2,
      area: OUT,
      spec: "§7.2",
      requirement: "Wire logs",
      status: pass,
      note: "gRPC's messages are logged as JSON",
    }
  A2ACLI_CONFORM_001:
    {
      tier: 2,
      area: CONFORM,
      spec: "§7.1",
      requirement: "`conformance`",
      status: partial,
      note: "It runs its own checks, not the TCK, which needs Python and contradicts A2A 1.0.1 in places",
    }
  A2ACLI_CLI_002: { tier: 2, area: CLI, spec: "§7.1", requirement: "`completion`", status: pass, note: null }
  A2ACLI_PUSH_001:
    { tier: 2, area: PUSH, spec: "§7.1, App. A", requirement: "`task push-config`", status: pass, note: null }
  A2ACLI_CARD_GET_003:
    { tier: 3, area: CARD_GET, spec: "§10.1, §12.4", requirement: "The extended card", status: pass, note: null }
  A2ACLI_AUTH_008:
    {
      tier: 3,
      area: AUTH,
      spec: "§12.4",
      requirement: "No credential to a card's endpoint",
      status: pass,
      note: "`--bearer` goes to the card only after a Bearer challenge, and `--extended` needs a scheme that takes it. A `--svc-param` is no credential flag (§12.1), and goes with every request",
    }
  A2ACLI_CARD_GET_004: { tier: 3, area: CARD_GET, spec: "§10.1", requirement: "Signatures", status: pass, note: null }
  A2ACLI_CARD_GET_005:
    { tier: 3, area: CARD_GET, spec: "§10.1", requirement: "Catalogs", status: pass, note: "`CATALOG.json#NAME`" }
  A2ACLI_PUSH_002: { tier: 3, area: PUSH, spec: "§9.2", requirement: "A webhook receiver", status: pass, note: null }
  A2ACLI_CHAT_001: { tier: 3, area: CHAT, spec: "§8.1, §7.1", requirement: "`chat`", status: pass, note: null }
  A2ACLI_TX_005: { tier: 3, area: TX, spec: "§13.1", requirement: "gRPC", status: pass, note: null }
  A2ACLI_AUTH_009: { tier: 3, area: AUTH, spec: "§12.3", requirement: "Mutual TLS", status: pass, note: null }
  A2ACLI_AUTH_010: { tier: 3, area: AUTH, spec: "§12.3", requirement: "OpenID Connect", status: pass, note: null }
  A2ACLI_AUTH_011:
    {
      tier: 3,
      area: AUTH,
      spec: "§12.3",
      requirement: "`AUTH_REQUIRED` in a task",
      status: pass,
      note: "It shows the request, and prints one command that answers, with any new credential, and one that follows the task once it is authorized elsewhere",
    }
  A2ACLI_DEMO_SERVER_001:
    { tier: 3, area: DEMO_SERVER, spec: "§7.1, §3", requirement: "`demo-server`", status: pass, note: null }
  A2ACLI_VER_002:
    {
      tier: 3,
      area: VER,
      spec: "§13.3, A2A §4.6",
      requirement: "Required extensions",
      status: pass,
      note: "`--extension`. A refusal names those that are required",
    }

default_001_breakdown:
  transport_server_preference_order: { shipped: yes, overridable: yes, note: null }
  task_completion_wait_by_default: { shipped: yes, overridable: yes, note: null }
  output_human_readable_text: { shipped: yes, overridable: yes, note: null }
  detail_level_concise: { shipped: yes, overridable: yes, note: null }
  protocol_version_highest_mutual: { shipped: yes, overridable: yes, note: null }
  transport_security_tls_on: { shipped: yes, overridable: yes, note: null }

error_codes:
  A2ACLI_ERR_USAGE: { emitted: yes, note: null }
  A2ACLI_ERR_CARD_NOT_FOUND: { emitted: yes, note: null }
  A2ACLI_ERR_CARD_INVALID: { emitted: yes, note: null }
  A2ACLI_ERR_UNREACHABLE: { emitted: yes, note: null }
  A2ACLI_ERR_CREDENTIALS_MISSING: { emitted: yes, note: null }
  A2ACLI_ERR_AUTH_FAILED: { emitted: yes, note: null }
  A2ACLI_ERR_TIMEOUT: { emitted: yes, note: null }
  A2ACLI_ERR_INTERNAL: { emitted: yes, note: null }

attestation:
  reported_by: The Holdfast project, from its tests
  date: 2027-01-02
  statement: "Tier 1 is claimed on the evidence that cli-compliance.md names."
