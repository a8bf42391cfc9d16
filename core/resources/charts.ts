import type { ChartAccess, ChartSource } from "../kubernetes/charts";

export const FETCH_CHART = "keelson:index:fetchChart";

export interface FetchChartArgs {
  readonly chart: ChartSource;
  readonly access: ChartAccess;
  /** Without one, nothing is pinned. */
  readonly lockFile?: string;
  /** The folder that the engine runs its plugins in. */
  readonly root: string;
}

export interface FetchedChart {
  /** Relative to the root and named by content, so it is the same on every computer. */
  readonly path: string;
}
