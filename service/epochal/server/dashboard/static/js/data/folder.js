// A folder as one tar archive. The server resizes its pictures, by the rule that it has for all.

const BLOCK = 512;
const LONGEST_NAME = 100;
const encoder = new TextEncoder();

/** The archive only refers to the files, so none is read before it is sent. */
export function packFolder(files) {
  const members = files.flatMap((file) => {
    const name = encoder.encode(file.webkitRelativePath.replace(/^[^/]*\//, ""));
    // GNU tar gives a long name as the content of a member that goes before.
    const longName = name.length > LONGEST_NAME ? member(name, "L", name, name.length) : [];
    return [...longName, ...member(name, "0", file, file.size)];
  });
  return new File(
    [...members, new Uint8Array(2 * BLOCK)],
    files[0].webkitRelativePath.split("/")[0],
  );
}

function member(name, kind, content, size) {
  const header = new Uint8Array(BLOCK);
  const write = (at, text) => header.set(encoder.encode(text), at);
  header.set(name.subarray(0, LONGEST_NAME));
  write(124, size.toString(8).padStart(11, "0"));
  write(148, `        ${kind}`); // The checksum counts its own place as spaces.
  write(257, "ustar  ");
  const checksum = header.reduce((sum, byte) => sum + byte, 0);
  write(148, `${checksum.toString(8).padStart(6, "0")}\0`);
  return [header, content, new Uint8Array(-size & (BLOCK - 1))];
}
