// All that the modules use of FiftyOne's page.
import { state } from "./store.js";

const { __foo__: operators, __fou__: utilities } = window;

const EVALUATION_PANEL = "model_evaluation_panel_builtin";

/** Ask Python. It throws with words for the reviewer. */
export async function request(name, args = {}) {
  let reply;
  try {
    reply = await utilities.getFetchFunction()("POST", "/operators/execute", {
      operator_uri: "curate/request",
      dataset_name: state.dataset.name,
      params: { request: name, arguments: args, dataset_id: state.dataset.datasetId },
    });
  } catch {
    throw new Error("The review does not answer. Is `curate review` still running?");
  }
  const refusal = reply.error ? reply.error_message || reply.error : reply.result.refusal;
  if (refusal) throw new Error(refusal);
  return reply.result.answer;
}

export const run = (name, params = {}, options) => operators.executeOperator(name, params, options);

export const openPanel = () => run("open_panel", { name: "curate_review" });

export const useDataset = () => window.recoil.useRecoilValue(window.__fos__.dataset);

export const notify = (message) => run("notify", { message, variant: "error" });

export const isGridInView = () => Boolean(document.querySelector("[data-cy=fo-grid]"));

export const isCovered = () => Boolean(document.querySelector("[data-cy=modal], .MuiModal-root"));

const panelsIn = (node) => [node, ...(node?.children ?? []).flatMap(panelsIn)];

/** Each open Model Evaluation panel keeps what it has loaded, until it is told to load that again. */
export function reloadEvaluations(spaces, keys) {
  for (const panel of panelsIn(spaces).filter((own) => own?.type === EVALUATION_PANEL)) {
    for (const key of keys) {
      const own = { panel_id: panel.component_id };
      // Going to another page copies the figures into its state, which new ones are merged into.
      const state = { [`evaluation_${key}`]: null };
      run(
        `@voxel51/panels/${EVALUATION_PANEL}`,
        { ...own, __method__: "load_evaluation", key, panel_state: {} },
        { callback: () => run("patch_panel_state", { ...own, state }) },
      );
    }
  }
}

/** A field that is added or unlocked there would be edited outside our rules. */
export function allowNewFields(setSession, enabled) {
  const message = enabled ? null : "Press E to edit this photo in the curate tab.";
  for (const right of ["canManageSchema", "canCreateNewField"]) {
    setSession(right, { enabled, message });
  }
}
