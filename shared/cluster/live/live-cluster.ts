/** The `Cluster` interface over plain JSON: one request for each call, unless the version has to be discovered. */
import type { MergePatch } from "../../patch/merge-patch.ts";
import { requireAddress, requireNamespace, selectedNamespace } from "../address.ts";
import type {
  ApiResource,
  CallOptions,
  Cluster,
  DeleteOptions,
  ListOptions,
  Page,
  PatchOptions,
  WatchEvent,
  WatchOptions,
} from "../cluster.ts";
import { hasStatus } from "../errors.ts";
import { formatApiVersion, type Kind, resourceName } from "../kind.ts";
import type { KubeObject, ObjectName } from "../object.ts";
import { discoverResources, discoverVersion } from "./discovery.ts";
import { resourcePath, selectionQuery, type Target } from "./paths.ts";
import type { Reply } from "./reply.ts";
import type { ApiRequest, Transport } from "./transport.ts";
import { isUnknownPath, readDeletion, readFailure, readObject, readPage, readWatchEvent } from "./wire.ts";

const WRITE_QUERY = { fieldManager: "meshwright" };

interface Call extends Target, Omit<ApiRequest, "path"> {
  /** It is sent as the body, in the version that is served. */
  object?: KubeObject;
}

export class LiveCluster implements Cluster {
  readonly #transport: Transport;
  /** Only what is served is remembered, so a CRD that is installed later is seen at once. */
  readonly #servedVersions = new Map<string, string>();

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async get(kind: Kind, name: ObjectName, { signal }: CallOptions = {}): Promise<KubeObject | undefined> {
    try {
      return await this.#object(kind, { method: "GET", ...requireAddress(kind, name), signal });
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list(kind: Kind, options: ListOptions = {}): Promise<Page> {
    const namespace = selectedNamespace(kind, options);
    const { fieldSelector, cached, signal, maxLength } = options;
    const query = {
      ...selectionQuery(options),
      ...(fieldSelector && { fieldSelector }),
      ...(cached && { resourceVersion: "0" }),
      limit: options.limit,
      continue: options.continue,
    };
    const reply = await this.#call(kind, { method: "GET", namespace, query, signal, maxLength });
    return readPage(kind, await reply.json());
  }

  async create(kind: Kind, object: KubeObject, { signal }: CallOptions = {}): Promise<KubeObject> {
    const namespace = requireNamespace(kind, object.metadata);
    return this.#object(kind, { method: "POST", namespace, query: WRITE_QUERY, object, signal });
  }

  async update(kind: Kind, object: KubeObject, { signal }: CallOptions = {}): Promise<KubeObject> {
    const address = requireAddress(kind, object.metadata);
    return this.#object(kind, { method: "PUT", ...address, query: WRITE_QUERY, object, signal });
  }

  async patch(kind: Kind, name: ObjectName, body: MergePatch, options: PatchOptions = {}): Promise<KubeObject> {
    const { subresource, signal } = options;
    const address = requireAddress(kind, name);
    return this.#object(kind, { method: "PATCH", ...address, subresource, query: WRITE_QUERY, body, signal });
  }

  async delete(kind: Kind, name: ObjectName, { preconditions, signal }: DeleteOptions = {}): Promise<void> {
    // With the default policy, deleting a Job would orphan its Pods:
    // https://kubernetes.io/docs/concepts/architecture/garbage-collection/#cascading-deletion
    const body = { apiVersion: "v1", kind: "DeleteOptions", propagationPolicy: "Background", preconditions };
    const reply = await this.#call(kind, { method: "DELETE", ...requireAddress(kind, name), body, signal });
    readDeletion(kind, await reply.json());
  }

  async *watch(kind: Kind, options: WatchOptions): AsyncGenerator<WatchEvent> {
    const { resourceVersion, signal } = options;
    const namespace = selectedNamespace(kind, options);
    const query = { ...selectionQuery(options), watch: true, allowWatchBookmarks: true, resourceVersion };
    const reply = await this.#call(kind, { method: "GET", namespace, query, signal, stream: true });
    for await (const line of reply.jsonLines()) yield readWatchEvent(kind, line);
  }

  resources(apiVersion: string, { signal }: CallOptions = {}): Promise<ApiResource[]> {
    return discoverResources(this.#transport, apiVersion, signal);
  }

  async #object(kind: Kind, call: Call): Promise<KubeObject> {
    const reply = await this.#call(kind, call);
    return readObject(kind, await reply.json());
  }

  /** Resolves only to a success. */
  async #call(kind: Kind, call: Call): Promise<Reply> {
    const key = `${resourceName(kind)} ${kind.versions.join()}`;
    const reply = await this.#send(kind, this.#servedVersions.get(key) ?? kind.versions[0], call);
    if (reply.ok) return reply;
    const failure = await reply.json();
    if (!isUnknownPath(reply.status, failure)) throw readFailure(reply.status, failure);

    // Even the same version gets a second try: its CRD may have been installed in between.
    const version = await discoverVersion(this.#transport, kind, call.signal);
    this.#servedVersions.set(key, version);
    const second = await this.#send(kind, version, call);
    if (second.ok) return second;
    throw readFailure(second.status, await second.json());
  }

  #send(kind: Kind, version: string, call: Call): Promise<Reply> {
    const { method, object, signal, stream, maxLength } = call;
    const body = object ? { ...object, apiVersion: formatApiVersion(kind, version) } : call.body;
    return this.#transport.send({ method, path: resourcePath(kind, version, call), body, signal, stream, maxLength });
  }
}
