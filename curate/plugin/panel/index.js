// FiftyOne loads this as a plain script. The rest are modules, which need no build.
(() => {
  const { React, __fop__: plugins, __foo__: operators } = window;
  const base = document.currentScript.src;
  const load = (name) => import(new URL(name, base));

  localStorage.setItem("fiftyone-enterprise-tooltip-seen", "true"); // It would take the keys.
  for (const name of ["panel.css", "baselines.css"]) {
    const style = { rel: "stylesheet", href: new URL(name, base) };
    document.head.append(Object.assign(document.createElement("link"), style));
  }

  const Panel = React.lazy(() => load("shell.js"));
  plugins.registerComponent({
    name: "curate_review",
    label: "curate",
    type: plugins.PluginComponentType.Panel,
    component: () => React.createElement(React.Suspense, null, React.createElement(Panel)),
    activator: ({ dataset }) => Boolean(dataset?.info?.curate),
    panelOptions: { surfaces: "grid" },
  });

  class Start extends operators.Operator {
    get config() {
      return new operators.OperatorConfig({ name: "start", unlisted: true, onDatasetOpen: true });
    }
    useHooks() {
      const { recoil, __fos__: app } = window;
      return {
        dataset: recoil.useRecoilValue(app.dataset),
        spaces: recoil.useRecoilCallback(
          ({ snapshot }) =>
            () =>
              snapshot.getLoadable(app.sessionSpaces).contents,
          [],
        ),
        setSession: app.useSessionSetter(),
        updateSamples: app.useUpdateSamples(),
      };
    }
    async execute({ hooks }) {
      (await load("pulse.js")).start(hooks);
      await load("floating.js");
    }
  }

  class ShowSelection extends operators.Operator {
    get config() {
      return new operators.OperatorConfig({ name: "show_selection", unlisted: true });
    }
    async execute({ params }) {
      await (await load("floating.js")).showSelection(params.ids);
    }
  }

  for (const operator of [Start, ShowSelection]) operators.registerOperator(operator, "curate");
  operators.executeOperator("curate/start"); // The first dataset may have opened before this script.
})();
