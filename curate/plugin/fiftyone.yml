name: curate
type: plugin
description: Review and label a curate dataset
fiftyone:
  version: "*"
js_bundle: panel/index.js
operators:
  - request
  - show_in_grid
  - open_selection
  - similar
