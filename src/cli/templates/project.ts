/** What every new project has. */

export interface Template {
  /** Its source files, by their paths. */
  files(name: string): Record<string, string>;
  /** Beside Holdfast. */
  readonly dependencies: Record<string, string>;
  /** How to set its model. */
  readonly modelAdvice?: string;
}

export const SCRIPTS = {
  dev: "holdfast dev agent.ts",
  chat: "holdfast chat -a localhost:4100",
  start: "holdfast serve agent.ts",
  test: "jiti agent.test.ts",
  check: "tsc",
};

export const TSCONFIG = {
  compilerOptions: {
    target: "es2023",
    module: "nodenext",
    types: ["node"],
    strict: true,
    noEmit: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
  },
  exclude: ["node_modules", "vendor"],
};

export const GITIGNORE = "node_modules\n.env\ncard-key.json\n";
