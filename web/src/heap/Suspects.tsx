import { bytes, capitalised, counted, share, visible } from "../data/format";
import { shortType } from "../data/names";
import { rowsOf } from "../data/tables";
import { Path } from "../parts/chains";
import { Meter } from "../parts/controls";
import { type Heap, type Step, textOf } from "./heap";

interface Suspect {
  type: string | null;
  held_type: string | null;
  retained_bytes: number;
  owner_path: Step[];
  other_owner_path: Step[];
  severity: string;
  summary: string;
  advice: string;
}

/** The finding on the memory that is outside the live heap. */
interface Resident {
  kind: string;
  severity: string;
  summary: string;
}

interface Props {
  heap: Heap;
  onType: (name: string) => void;
}

function Card({ suspect, heap, onType }: Props & { suspect: Suspect }) {
  const held = heap.typeNamed(suspect.held_type ?? suspect.type);
  return (
    <article class="card suspect">
      <div class="amount">
        <strong>{bytes(suspect.retained_bytes)}</strong>
        <span>{share(suspect.retained_bytes, heap.latest.bytes)} of the heap</span>
        <Meter part={suspect.retained_bytes} whole={heap.latest.bytes} />
      </div>
      <div>
        <p class="summary">{visible(suspect.summary)}</p>
        <Path steps={suspect.owner_path.map(textOf)} />
        {suspect.other_owner_path.length > 0 && (
          <>
            <p>This refers to them too, and must also let go:</p>
            <Path steps={suspect.other_owner_path.map(textOf)} />
          </>
        )}
        <p class="advice">{suspect.advice}</p>
        {held && (
          <button onClick={() => onType(held.type)}>
            All paths to {visible(shortType(held.type))}
          </button>
        )}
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

function Makeup({ heap, onType }: Props) {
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
          <button key={type} class="share" title={visible(type)} onClick={() => onType(type)}>
            <Share name={visible(shortType(type))} size={size} whole={whole} />
          </button>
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

export function Suspects(props: Props) {
  const suspects = rowsOf<Suspect>("suspects");
  const resident = rowsOf<Resident>("heap_findings").find(({ kind }) => kind !== "managed-leak");
  const isResidentFirst =
    resident?.severity !== "note" || suspects.every(({ severity }) => severity === "note");
  const outside = resident && (
    <article class="card resident">
      <p class="summary">{resident.summary}</p>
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
            <Card key={index} suspect={suspect} {...props} />
          ))}
          {!isResidentFirst && outside}
        </div>
        <Makeup {...props} />
      </div>
    </div>
  );
}
