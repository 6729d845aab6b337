import { useLayoutEffect, useRef } from "preact/hooks";
import { bytes, capitalised, counted, share, visible } from "../data/format";
import { shortType } from "../data/names";
import { hasTable, rowsOf } from "../data/tables";
import { useParam } from "../parts/address";
import { Meter } from "../parts/controls";
import { Link } from "../parts/Link";
import type { Heap } from "./heap";
import { findBox, LinkedPath, toDominator, toType } from "./links";
import { readSuspects, type Suspect } from "./suspect";

/** The finding on the memory that is outside the live heap. */
interface Resident {
  kind: string;
  severity: string;
  summary: string;
}

function Links({ heap, suspect }: { heap: Heap; suspect: Suspect }) {
  const held = heap.typeNamed(suspect.held_type ?? suspect.type);
  const box = findBox(heap, suspect.type ?? "", suspect.path.at(0));
  return (
    <nav class="elsewhere">
      {held && <Link to={toType(held.type)}>All paths to {visible(shortType(held.type))}</Link>}
      {box && <Link to={toDominator(box)}>What it retains</Link>}
    </nav>
  );
}

function Card({ heap, suspect, isChosen }: { heap: Heap; suspect: Suspect; isChosen: boolean }) {
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (isChosen) card.current?.scrollIntoView({ block: "nearest" });
  }, [isChosen]);

  return (
    <article ref={card} class="card suspect" aria-current={isChosen}>
      <div class="amount">
        <strong>{bytes(suspect.retained_bytes)}</strong>
        <span>{share(suspect.retained_bytes, heap.latest.bytes)} of the heap</span>
        <Meter part={suspect.retained_bytes} whole={heap.latest.bytes} />
      </div>
      <div>
        <p class="summary">{visible(suspect.summary)}</p>
        <LinkedPath heap={heap} steps={suspect.owner_path} />
        {suspect.values && (
          <ul class="values" aria-label="Some of what it holds">
            {suspect.values.map((value, index) => (
              <li key={index}>{visible(value)}</li>
            ))}
          </ul>
        )}
        {suspect.other_owner_path.length > 0 && (
          <>
            <p>This refers to them too, and must also let go:</p>
            <LinkedPath heap={heap} steps={suspect.other_owner_path} />
          </>
        )}
        <p class="advice">{suspect.advice}</p>
        <Links heap={heap} suspect={suspect} />
      </div>
    </article>
  );
}

function Share({ name, size, whole }: { name: string; size: number; whole: number }) {
  return (
    <>
      <span>{name}</span>
      <span class="number">{bytes(size)}</span>
      <Meter part={size} whole={whole} />
    </>
  );
}

function Makeup({ heap }: { heap: Heap }) {
  const whole = heap.latest.bytes;
  const largest = [...heap.types].sort((a, b) => b.bytes - a.bytes).slice(0, 8);
  const generations = rowsOf<{ generation: string; bytes: number }>("generations").filter(
    (row) => row.bytes > 0 && row.generation !== "unknown",
  );
  return (
    <aside>
      <section class="card">
        <h3>Largest types</h3>
        {largest.map(({ type, bytes: size }) => (
          <Link key={type} class="share" title={visible(type)} to={toType(type)}>
            <Share name={visible(shortType(type))} size={size} whole={whole} />
          </Link>
        ))}
      </section>
      {generations.length > 0 && (
        <section class="card">
          <h3>Generations</h3>
          {generations.map(({ generation, bytes: size }) => (
            <div key={generation} class="share">
              <Share name={capitalised(generation)} size={size} whole={whole} />
            </div>
          ))}
        </section>
      )}
    </aside>
  );
}

export function Suspects({ heap }: { heap: Heap }) {
  const suspects = readSuspects();
  const [chosen] = useParam("suspect");
  const resident = rowsOf<Resident>("heap_findings").find(({ kind }) => kind !== "managed-leak");
  const isResidentFirst =
    resident?.severity !== "note" || suspects.every(({ severity }) => severity === "note");
  const outside = resident && (
    <article class="card resident">
      <p class="summary">{resident.summary}</p>
      {hasTable("memory_memory") && <Link to={{ screen: "memory" }}>Memory by owner</Link>}
    </article>
  );
  return (
    <div class="scroll">
      <div class="suspects">
        <hgroup>
          <h2>
            {resident && resident.severity !== "note"
              ? "Most memory is outside the live heap"
              : suspects.length > 0
                ? `Memory piles up in ${counted(suspects.length, "place")}`
                : "No one place holds much of this heap"}
          </h2>
          <p>Big is not always leaking: a leak grows from one dump to the next.</p>
        </hgroup>
        <div>
          {isResidentFirst && outside}
          {suspects.map((suspect, index) => (
            <Card
              key={index}
              heap={heap}
              suspect={suspect}
              isChosen={chosen === String(index + 1)}
            />
          ))}
          {!isResidentFirst && outside}
        </div>
        <Makeup heap={heap} />
      </div>
    </div>
  );
}
