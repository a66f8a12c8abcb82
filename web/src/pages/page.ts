import type { Cluster } from "../api.ts";
import type { Choices } from "../route.ts";

export interface PageProps {
  cluster: Cluster;
  choices: Choices;
}
