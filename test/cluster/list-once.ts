/** Lists one kind through the kubeconfig, as `kubectl get --raw` does. It is bundled, and run under Bun and Node. */
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { Widget } from "./fixtures.ts";

await connectCluster().list(Widget);
