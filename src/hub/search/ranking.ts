/**
 * The database finds the texts that have each word, and they are weighed here. FTS5's own rank counts every document,
 * so it would tell a caller about agents and skills that are hidden from it, and PostgreSQL's would give another order.
 */
import type { AgentCard } from "../../client/index.ts";
import type { AgentView } from "./views.ts";
import { indexedText } from "./words.ts";

/** What a word is worth in each of the agent's texts, and then in each of a skill's. */
const AGENT_WEIGHTS = [0.8, 0.45];
const SKILL_WEIGHTS = [0.6, 0.35, 0.25];
/** What a name adds, shared among its words, so that the agent of that very name comes first. */
const WHOLE_NAME = 0.1;
/** What further mentions can add, so that a card gains little by repeating a word. */
const REPEATS = 0.1;
/** What is left of the score of an agent that does not answer. */
const DEAD = 0.5;

/** In the order of the weights. */
export function textsOf({ name, description, skills }: AgentCard): string[] {
  const ofSkills = skills.flatMap((skill) => [
    [skill.id, skill.name, ...skill.tags].join(" "),
    skill.description,
    skill.examples?.join(" ") ?? "",
  ]);
  return [name, description, ...ofSkills].map(indexedText);
}

function weightOf({ stored, hidden }: AgentView, text: number): number {
  if (text < AGENT_WEIGHTS.length) return (AGENT_WEIGHTS[text] ?? 0) + (text === 0 ? WHOLE_NAME / stored.nameWords : 0);
  const offset = text - AGENT_WEIGHTS.length;
  return hidden?.has(Math.floor(offset / SKILL_WEIGHTS.length))
    ? 0
    : (SKILL_WEIGHTS[offset % SKILL_WEIGHTS.length] ?? 0);
}

export interface Ranked {
  readonly view: AgentView;
  /** From 0 to 1. */
  score: number;
}

interface Scoring extends Ranked {
  readonly aliveFactor: number;
  /** The word that `best` and `mentions` are about. */
  word: number;
  best: number;
  mentions: number;
}

/**
 * Every visible agent that has one of the words. A word counts for more the fewer of them have it.
 * @param matches For each word, the texts that have it.
 */
export function weigh(
  matches: readonly { revision: number; text: number }[][],
  viewOf: (revision: number) => AgentView | undefined,
): Ranked[] {
  const scorings = new Map<number, Scoring | null>();
  const found: Scoring[] = [];
  const byWord = matches.map((texts, word) => {
    const having: Scoring[] = [];
    for (const { revision, text } of texts) {
      let scoring = scorings.get(revision);
      if (scoring === undefined) {
        const view = viewOf(revision);
        scoring = view
          ? { view, aliveFactor: view.stored.alive ? 1 : DEAD, score: 0, word: -1, best: 0, mentions: 0 }
          : null;
        scorings.set(revision, scoring);
      }
      const weight = scoring ? weightOf(scoring.view, text) : 0;
      if (!scoring || weight === 0) continue;
      if (scoring.word === -1) found.push(scoring);
      const isFirst = scoring.word !== word;
      if (isFirst) having.push(scoring);
      scoring.word = word;
      scoring.best = isFirst ? weight : Math.max(scoring.best, weight);
      scoring.mentions = isFirst ? 1 : scoring.mentions + 1;
    }
    return { having, weights: having.map(({ best, mentions }) => best + REPEATS * (1 - 1 / mentions)) };
  });

  const rarities = byWord.map(({ having }) => Math.log(1 + found.length / Math.max(having.length, 1)));
  const whole = rarities.reduce((sum, rarity) => sum + rarity, 0);
  byWord.forEach(({ having, weights }, word) => {
    const share = (rarities[word] ?? 0) / whole;
    having.forEach((scoring, index) => {
      scoring.score += share * (weights[index] ?? 0) * scoring.aliveFactor;
    });
  });
  return found;
}

/** The first `count`, the best first. Only they and their equals are sorted, since a common word matches thousands. */
export function best(all: readonly Ranked[], count: number): Ranked[] {
  const scores = new Float64Array(all.map(({ score }) => score)).sort();
  const least = scores[all.length - count] ?? 0;
  return all
    .filter(({ score }) => score >= least)
    .sort((a, b) => b.score - a.score || (a.view.stored.agent.slug < b.view.stored.agent.slug ? -1 : 1))
    .slice(0, count);
}
