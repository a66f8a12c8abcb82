// The ring, with its labels, for the mouse and the keyboard.
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Node, Region } from "../api.ts";
import { formatBytes, formatCount, formatRate, plural } from "../format.ts";
import { STATE_NAMES } from "../parts/layout.tsx";
import { useTheme } from "../theme.ts";
import type { Change } from "./changes.ts";
import { Geometry, spotAt } from "./geometry.ts";
import type { Arc } from "./scene.ts";
import { Stage } from "./stage.ts";

interface RingViewProps {
  nodes: Node[];
  regions: Region[];
  /** Those that led to `regions`. */
  changes: Change[];
  chosen?: number;
  onChoose: (region?: number) => void;
}

// More nodes have room for their numbers alone.
const MAX_FULL_LABELS = 9;
const STEPS: Record<string, number> = {
  ArrowRight: 1,
  ArrowDown: 1,
  ArrowLeft: -1,
  ArrowUp: -1,
  PageDown: 100,
  PageUp: -100,
  End: Infinity,
  Home: -Infinity,
};

export function RingView({ nodes, regions, changes, chosen, onChoose }: RingViewProps) {
  const still = useRef<HTMLCanvasElement>(null);
  const moving = useRef<HTMLCanvasElement>(null);
  const [stage, setStage] = useState<Stage>();
  const [edge, setEdge] = useState(0);
  const [pointed, setPointed] = useState<number>();
  const theme = useTheme();
  // As text, so that a new report of the same nodes paints nothing.
  const arcs = JSON.stringify(
    nodes.map(({ id, state, silent_ms }): Arc => ({ id, state, silent: silent_ms > 0 })),
  );

  useLayoutEffect(() => {
    const canvas = still.current;
    if (!canvas || !moving.current) return;
    const made = new Stage(canvas, moving.current);
    setStage(made);
    const observer = new ResizeObserver(() => setEdge(canvas.clientWidth / 2));
    observer.observe(canvas);
    return () => {
      observer.disconnect();
      made.stop();
    };
  }, []);
  useEffect(() => {
    if (edge > 0) stage?.show(edge, JSON.parse(arcs) as Arc[], regions, changes);
  }, [stage, edge, arcs, regions, changes, theme]);
  useEffect(() => stage?.mark(chosen, pointed), [stage, chosen, pointed]);

  const regionUnder = (event: MouseEvent) =>
    stage?.scene?.regionAt({ x: event.offsetX - edge, y: event.offsetY - edge });
  const onKeyDown = (event: KeyboardEvent) => {
    const step = STEPS[event.key];
    if (event.key === "Enter") onChoose(pointed);
    if (event.key === "Escape") onChoose(undefined);
    if (step === undefined) return;
    event.preventDefault();
    const index = regions.findIndex(({ id }) => id === (pointed ?? chosen));
    setPointed(regions[Math.max(0, Math.min(regions.length - 1, index + step))]?.id);
  };
  const shown = useMemo(() => regions.find(({ id }) => id === pointed), [regions, pointed]);

  return (
    <div
      class={pointed ? "ring pointing" : "ring"}
      role="application"
      aria-label="The ring. Arrow keys go through the regions in key order, and Enter opens one."
      tabIndex={0}
      onKeyDown={onKeyDown}
      onBlur={() => setPointed(undefined)}
    >
      <canvas ref={still} />
      <canvas
        ref={moving}
        onPointerMove={(event) => setPointed(regionUnder(event))}
        onPointerLeave={() => setPointed(undefined)}
        onClick={(event) => onChoose(regionUnder(event))}
      />
      <div class="hub" aria-live={shown ? "polite" : "off"}>
        {shown ? <Glance region={shown} /> : <Total regions={regions} />}
      </div>
      {edge > 0 && <Labels nodes={nodes} edge={edge} />}
    </div>
  );
}

function Total({ regions }: { regions: Region[] }) {
  const hot = regions.filter((region) => region.hot).length;
  return (
    <>
      <div class="figure">{formatCount(regions.length)}</div>
      <div class="hint">{regions.length === 1 ? "region" : "regions"}</div>
      {hot > 0 && <span class="badge bad">{formatCount(hot)} hot</span>}
    </>
  );
}

function Glance({ region }: { region: Region }) {
  return (
    <>
      <strong>Region {region.id}</strong>
      <div>{region.leader ? `led by node ${region.leader}` : "without a leader"}</div>
      <div class="hint">
        {formatBytes(region.bytes)} · {formatRate(region.requests_per_second)}
      </div>
    </>
  );
}

function Labels({ nodes, edge }: { nodes: Node[]; edge: number }) {
  const geometry = new Geometry(edge, nodes.length, 1);
  return (
    <>
      {nodes.map((node, index) => {
        const { x, y } = spotAt(geometry.startOf(index) + geometry.sweep / 2, 1);
        // It lies outside the ring, and touches it with the corner or side that faces the centre.
        const outwards = (part: number) => `${-50 + 50 * Math.max(-1, Math.min(1, 1.6 * part))}%`;
        const style = {
          left: `${edge * (1 + x)}px`,
          top: `${edge * (1 + y)}px`,
          translate: `${outwards(x)} ${outwards(y)}`,
        };
        const traffic = node.answer && formatRate(node.answer.traffic.requests_per_second);
        return (
          <div key={node.id} class="node" style={style}>
            <strong>{nodes.length > MAX_FULL_LABELS ? node.id : `Node ${node.id}`}</strong>{" "}
            {node.state !== "up" && (
              <span class={`badge ${node.state}`}>{STATE_NAMES[node.state]}</span>
            )}
            {nodes.length <= MAX_FULL_LABELS && traffic && (
              <div class="hint">
                {plural(node.leaders, "leader")} · {traffic}
              </div>
            )}
          </div>
        );
      })}
    </>
  );
}
