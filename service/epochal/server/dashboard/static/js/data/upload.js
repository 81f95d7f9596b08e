// Sending a file to be stored as a dataset.

import { address, call } from "../api.js";
import { bytes } from "../format.js";
import { facts } from "../page.js";

const LONGEST_NAME = 170;

/** `options` say how it is read. It is stored under its own name, if that is free or its own. */
export async function upload(file, options) {
  await check(file);
  // A slice has no type, which the browser would otherwise guess from the file's name.
  const post = (name) => call("POST", address("/v1/datasets", { name, ...options }), file.slice());
  const name = file.name.slice(0, LONGEST_NAME) + (options.size ? ` (${options.size})` : "");
  return post(name).catch((error) => {
    if (error.status !== 409) throw error;
    return post(`${name} (${new Date().toLocaleString("sv")})`); // The name holds other content.
  });
}

/** A browser reports either fault as if the server were down. */
async function check(file) {
  if (file.size > facts.mostUploadBytes) {
    throw new Error(
      `It holds ${bytes(file.size)}, and this server takes ${bytes(facts.mostUploadBytes)} in one ` +
        "upload. Pictures fit if you send them with `epochal upload FOLDER`, which shrinks them " +
        "first. For anything else, raise `EPOCHAL_MAX_UPLOAD_BYTES` on the server.",
    );
  }
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("It is a folder, or has changed since you chose it. Choose it again.");
    });
}
