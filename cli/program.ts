/** Every command's interface. Its code is in `commands/`, and is loaded only when it runs. */
import { Command, Option } from "commander";
import { version } from "../package.json" with { type: "json" };
import {
  addInputOptions,
  functionsArgument,
  moduleOption,
  namespaceOption,
  outputOption,
  parsePort,
  portOption,
} from "./options.ts";

const EXIT_CODES = `
Exit codes:
  0  done
  1  a policy is invalid, an object was denied, or the work failed
  2  the command or its input could not be read`;

export function createProgram(): Command {
  const program = new Command("meshwright")
    .description("Kubernetes policy controllers and admission webhooks, as stateless functions.")
    .version(version)
    .showHelpAfterError("(add --help for usage)")
    .addHelpText("after", EXIT_CODES)
    .exitOverride();

  addInputOptions(program.command("render"))
    .description("admit and reconcile files offline, and print the objects created or changed")
    .addOption(outputOption("JSON is one v1 List").default("yaml"))
    .option("--all", "print every object")
    .addOption(
      new Option("--operation <name>", "admit the objects as this kind of write").choices([
        "CREATE",
        "UPDATE",
        "DELETE",
      ]),
    )
    .option("--old <path...>", "the objects as they were before an UPDATE")
    .option("--trace", "say of each policy why it missed an object, or what its rules changed")
    .action(async (options) => (await import("./commands/render.ts")).render(options));

  addInputOptions(program.command("explain"))
    .description("follow one request through the policies, in files or (with no -f) in the cluster")
    .option("--from <caller>", 'NS/ACCOUNT, KIND/NS/NAME of a workload, a SPIFFE ID, or "outside" for no identity')
    .option("--from-label <key=value...>", "the caller is a pod with these labels, whether or not one exists")
    .option("--to <destination>", "Service/NS/NAME, KIND/NS/NAME of a workload, NS/ACCOUNT, or an IP address")
    .option("--port <number>", "the Service's port for a Service, and otherwise the pod's")
    .option("--protocol <name>", "TCP (the default), UDP or SCTP")
    .option("--direct", "call a pod's own address, and not its Service")
    .option("--method <name>", "without one, a request inside the mesh is raw TCP")
    .option("--path <path>", "with any query (default: /)")
    .option("--header <name:value...>", "a header that the caller sends; may be repeated")
    .option("--source-ip <address>", "the address that the connection comes from")
    .option("--claims <json>", "the claims of a token that the request carries, taken as verified")
    .option("--workload <name>", "only this Deployment, Pod or other workload of the destination")
    .option("--label <key=value...>", "only a pod with these labels, whether or not one exists")
    .option("--url <url>", "a request through a Gateway or Route, in place of --from, --to, --port and --path")
    .option("--via <ns/name>", "only this Gateway, when several serve the URL")
    .addOption(
      new Option("--requests <file>", "check a table of requests and their expected verdicts").conflicts(
        "from fromLabel to port protocol direct method path header sourceIp claims workload label url via".split(" "),
      ),
    )
    .addOption(outputOption("print the verdict and the chain as data"))
    .action(async (options) => (await import("./commands/explain.ts")).explain(options));

  addInputOptions(program.command("who-can"))
    .description("list who can reach what, in files or (with no -f) in the cluster")
    .option("--to <name>", "only this destination: NS/ACCOUNT, or KIND/NS/NAME of a workload or Service")
    .option("--from <name>", 'only this caller: NS/ACCOUNT, KIND/NS/NAME, a SPIFFE ID or "outside"')
    .addOption(new Option("--url <url>", "only this URL, and the paths below it").conflicts(["from", "to"]))
    .addOption(outputOption("print the entries as data"))
    .action(async (options) => (await import("./commands/who-can.ts")).whoCan(options));

  addInputOptions(program.command("check"))
    .description("find policies that cannot do what they say, and prove the statements of meshwright.yaml")
    .addOption(new Option("--all-envs", "check every environment of meshwright.yaml").conflicts(["file", "env"]))
    .addOption(new Option("--fail-on <severity>", "exit 1 from this on").choices(["error", "warning"]).default("error"))
    .addOption(outputOption("print the findings as data").choices(["yaml", "json", "sarif"]))
    .option("--sarif <file>", "also write the findings to this file as SARIF")
    .action(async (options) => (await import("./commands/check.ts")).check(options));

  const narrowingNamespace = namespaceOption().default(undefined);
  narrowingNamespace.description = "draw only this namespace and its neighbours; objects that name none go into it";
  addInputOptions(program.command("graph"), narrowingNamespace)
    .description("draw gateways, routes, accounts and their policies, from files or (with no -f) from the cluster")
    .option("--focus <kind/ns/name>", "draw only this object and its neighbours")
    .addOption(new Option("--overview", "draw one card for each namespace").conflicts("focus"))
    .addOption(new Option("-o, --output <format>", "what to print").choices(["svg", "mermaid"]).default("svg"))
    .action(async (options) => (await import("./commands/graph.ts")).graph(options));

  addInputOptions(program.command("diff"))
    .description("show the objects and the access that files change, against other files or the cluster")
    .option("--base <path|revision...>", "the files as they were, or a Git revision (default: the cluster, only read)")
    .addOption(
      new Option(
        "--fail-on <change>",
        "exit 1 on any change that may widen access (widen), or only on one that is shown to (proven)",
      ).choices(["widen", "proven"]),
    )
    .addOption(outputOption("Markdown suits a pull request").choices(["yaml", "json", "markdown", "sarif"]))
    .option("--sarif <file>", "also write the report to this file as SARIF")
    .action(async (options) => (await import("./commands/diff.ts")).diff(options));

  addInputOptions(program.command("dev"))
    .description("serve on loopback, from files that are reloaded as they change or from the current cluster")
    .addOption(
      new Option("--cluster", "watch and write to the kubeconfig's cluster").conflicts([
        "file",
        "env",
        "exclude",
        "namespace",
        "ungated",
      ]),
    )
    .addOption(portOption())
    .action(async (options) => (await import("./commands/dev.ts")).dev(options));

  program
    .command("serve")
    .description("run the production server, on the cluster of $KUBECONFIG or the pod")
    .addArgument(functionsArgument())
    .option("--host <address>", "where to listen (default: every address)")
    .addOption(portOption())
    .option("--create-crds", "first create those of the functions' CRDs that the cluster lacks")
    .option("--crd-version <group/version...>", "of several CRDs with one name, create the one with this version")
    .option("--tls-cert <file>", "serve HTTPS with this certificate, and follow its renewals")
    .option("--tls-key <file>", "the certificate's private key")
    .option("--tls-client-ca <file>", "require a client certificate that this authority signed")
    .addOption(
      new Option(
        "--registered",
        "answer one function's reviews, with the path and certificate from its registrar",
      ).conflicts(["tlsCert", "tlsKey"]),
    )
    .addOption(moduleOption())
    .action(async (names, options) => (await import("./commands/serve.ts")).serve(names, options));

  program
    .command("register")
    .description("keep a function's webhook configurations, secret path and certificate current, as an install does")
    .argument("<function>", "a function that has a webhook")
    .option("--knative", "a Knative Service answers the reviews")
    .addOption(
      new Option("--service-port <number>", "the port of the webhook's Service").default(443).argParser(parsePort),
    )
    .option("--host <address>", "where to serve /healthz and /metrics (default: every address)")
    .addOption(portOption())
    .addOption(moduleOption())
    .action(async (name, options) => (await import("./commands/register.ts")).register(name, options));

  program
    .command("sync")
    .description("sweep a live cluster once")
    .addArgument(functionsArgument())
    .option("--dry-run", "show what would change, and write nothing")
    .option("--adopt", "also take over what the Go operators generated, and remove their finalizers")
    .option("--force", "with --adopt, also take over the gateways that would lose something")
    .addOption(outputOption("print the objects created or changed, in place of their names"))
    .addOption(moduleOption())
    .action(async (names, options) => (await import("./commands/sync.ts")).sync(names, options));

  program
    .command("manifests")
    .description("print the objects that run functions on Knative: Services, sources, roles and webhook servers")
    .addArgument(functionsArgument())
    .option("--webhooks", "print only the webhook configurations, which are empty until their registrar fills them in")
    .option("--image <name>", "the image that holds the functions")
    .option("--adapter-image <name>", "Knative's ApiServerSource adapter, for the Deployments that run it directly")
    .option("--set <NAME=VALUE...>", "give the containers this setting, beside those of the environment")
    .option("--api-version <group/version...>", "watch this version in place of the preferred one")
    .option("--optional-kinds", "also watch the kinds whose CRDs a function can do without")
    .option("--direct-adapters", "run Knative's adapter as Deployments, in place of ApiServerSources")
    .option("--skip-crds", "do not have the functions create the CRDs that the cluster lacks")
    .option("--cert-manager", "have cert-manager issue the webhooks' certificates")
    .addOption(
      new Option("--ca-file <file>", "a further authority for the API server to trust").conflicts("certManager"),
    )
    .addOption(outputOption("JSON is one v1 List").default("yaml"))
    .addOption(moduleOption())
    .action(async (names, options) => (await import("./commands/manifests.ts")).manifests(names, options));

  program
    .command("doctor")
    .description("check a cluster and its install, and give the remedy for each fault")
    .addArgument(functionsArgument())
    .addOption(outputOption("print the result as data"))
    .addOption(moduleOption())
    .action(async (names, options) => (await import("./commands/doctor.ts")).doctor(names, options));

  program
    .command("uninstall")
    .description("show a plan, and then remove the webhook configurations, the functions and their finalizers")
    .addArgument(functionsArgument())
    .option("-y, --yes", "act without asking")
    .option("--dry-run", "only show the plan")
    .addOption(
      new Option(
        "--finalizers-only",
        "only take the finalizers off, after another tool has deleted the install",
      ).conflicts("deleteGenerated"),
    )
    .option("--delete-generated", "also delete what the functions generated, and with it the protection")
    .addOption(moduleOption())
    .action(async (names, options) => (await import("./commands/uninstall.ts")).uninstall(names, options));

  return program;
}
