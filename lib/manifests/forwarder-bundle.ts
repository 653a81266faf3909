/** The build puts the forwarder's code in its place. */
declare const FORWARDER_BUNDLE: string;

/** Works only inside the `install` and `eipctl` bundles. */
export function embeddedForwarder(): Buffer {
  return Buffer.from(FORWARDER_BUNDLE);
}
