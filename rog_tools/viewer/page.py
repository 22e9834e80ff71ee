"""What the viewer adds to viser's page: a title, and what viser's Python API has no means for."""

from rog_tools.viewer.uploads import BUNDLE_SUFFIX, MAX_UPLOAD_BYTES

_STYLE = """
/* viser says that an upload succeeded before the file has been read. */
.mantine-Notification-root:has(.tabler-icon-check) { display: none }
/* It would cut a long message short, and show it in grey. */
.mantine-Notification-root { max-height: none !important; transition: none !important }
.mantine-Notification-description { color: var(--mantine-color-text) !important; overflow-wrap: anywhere }
/* In a narrow window, viser lays the controls over the scene. They get the lower half, and the scene the upper. */
@media (max-width: 36em) {
  #root div:has(> div > canvas[data-engine]) { height: 50vh !important }
  #root .mantine-Paper-root[style*="position: fixed"] { max-height: 50vh !important; width: 100% !important }
  #root .mantine-Paper-root[style*="position: fixed"] div[style*="width: 20em"] { width: 100vw !important }
}
"""

_SCRIPT = """
// viser sends one change of its controls in 50 ms and, of those that come meanwhile, only the last. A quick Enter or
// click would lose the key before it, so that wait is ended at once.
const waitFor = window.setTimeout;
window.setTimeout = (action, ms, ...rest) =>
  ms === 50 && ["input", "change", "click", "keydown", "submit"].includes(window.event?.type)
    ? queueMicrotask(action) : waitFor(action, ms, ...rest);

// viser 1.1 notes a removed node as null, where a skinned mesh expects undefined. The error would blank the whole page.
let viserState;
Object.defineProperty(window, "__viserMutable", {
  configurable: true,
  get: () => viserState,
  set(state) {
    state.nodeRefFromName = new Proxy(state.nodeRefFromName, {get: (nodes, name) => nodes[name] ?? undefined});
    viserState = state;
  },
});

// Files dropped anywhere go to the upload button.
addEventListener("dragover", event => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", event => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  const input = document.querySelector("input[type=file]");
  input.files = event.dataTransfer.files;
  input.dispatchEvent(new Event("change", {bubbles: true}));
});

// That button sends one file, of any size. Several, or too large a one, go as the bundle that uploads.py describes.
addEventListener("click", ({target}) => { if (target.type === "file") target.multiple = true }, true);
addEventListener("change", ({target}) => {
  const files = [...target.files ?? []], fits = files.reduce((sum, file) => sum + file.size, 0) <= MAX_UPLOAD_BYTES;
  if (files.length <= 1 && fits) return;
  const list = JSON.stringify(files.map(file => [file.name, file.size])), bundle = new DataTransfer();
  bundle.items.add(new File([list, "\\n", ...fits ? files : []], files[0].name + BUNDLE_SUFFIX));
  target.files = bundle.files;
}, true);
"""


def customised(page: bytes) -> bytes:
    """viser's `index.html` with the additions."""
    constants = f"const MAX_UPLOAD_BYTES = {MAX_UPLOAD_BYTES}, BUNDLE_SUFFIX = {BUNDLE_SUFFIX!r};"
    head = f"<title>rog_ros</title><style>{_STYLE}</style><script>{{{constants}{_SCRIPT}}}</script>"
    return page.replace(b"<title>Viser</title>", head.encode(), 1)
