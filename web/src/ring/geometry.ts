// Where arcs and seats are, in CSS pixels from the ring's centre. Angles go clockwise from the top.

export interface Spot {
  x: number;
  y: number;
}

export interface Cell extends Spot {
  angle: number;
  radius: number;
}

const TURN = 2 * Math.PI;

export const spotAt = (angle: number, radius: number): Spot => ({
  x: Math.sin(angle) * radius,
  y: -Math.cos(angle) * radius,
});

export class Geometry {
  /** The radii between which the cells lie. */
  readonly inner: number;
  readonly outer: number;
  /** The radius of the nodes' arcs. The traffic is between that and `edge`. */
  readonly rim: number;
  readonly edge: number;
  /** The angle of one arc. */
  readonly sweep: number;
  readonly rows: number;
  readonly columns: number;
  /** A cell's extent along the radius, and around it as an angle. */
  readonly depth: number;
  readonly breadth: number;
  private readonly gap: number;

  constructor(edge: number, arcs: number, capacity: number) {
    this.edge = edge;
    this.rim = edge * 0.85;
    this.outer = this.rim - 9;
    // Many cells get a wider band.
    this.inner = edge * (arcs * capacity > 3000 ? 0.36 : 0.5);
    this.gap = Math.min(0.06, (0.2 * TURN) / arcs);
    this.sweep = TURN / arcs - this.gap;
    const band = this.outer - this.inner;
    const length = (this.sweep * (this.inner + this.outer)) / 2;
    this.rows = Math.max(2, Math.round(Math.sqrt((capacity * band) / length)));
    this.columns = Math.max(Math.ceil(capacity / this.rows), Math.floor(length / 64));
    this.depth = band / this.rows;
    this.breadth = this.sweep / this.columns;
  }

  /** The shortest side of any cell. */
  get grain(): number {
    return Math.min(this.depth, this.breadth * this.inner);
  }

  startOf(arc: number): number {
    return this.gap / 2 + arc * (this.sweep + this.gap);
  }

  cell(arc: number, seat: number): Cell {
    const angle = this.startOf(arc) + (Math.floor(seat / this.rows) + 0.5) * this.breadth;
    const radius = this.outer - ((seat % this.rows) + 0.5) * this.depth;
    const { x, y } = spotAt(angle, radius);
    return { x, y, angle, radius };
  }

  /** The inverse of `cell`. */
  seatAt({ x, y }: Spot): { arc: number; seat: number } | undefined {
    const angle = (Math.atan2(x, -y) + TURN) % TURN;
    const arc = Math.floor(angle / (this.sweep + this.gap));
    const column = Math.floor((angle - this.startOf(arc)) / this.breadth);
    const row = Math.floor((this.outer - Math.hypot(x, y)) / this.depth);
    if (column < 0 || column >= this.columns || row < 0 || row >= this.rows) return undefined;
    return { arc, seat: column * this.rows + row };
  }
}
