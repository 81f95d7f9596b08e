// A proxy may serve the dashboard under a path. Scripts write paths as if it did not, and `call`,
// `h` and `go` add the prefix.

export const prefixed = (path) => (path[0] === "/" ? document.body.dataset.prefix + path : path);

export const go = (path) => location.assign(prefixed(path));
