/** One call of a model. */
export interface ModelUsage {
  readonly model: string;
  readonly provider?: string;
  readonly inputTokens?: number;
  readonly outputTokens?: number;
}
