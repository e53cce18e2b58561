/** Every command's interface. Its code is in `commands/`, and is loaded only when it runs. */
import { Command, Option } from "commander";
import { version } from "../package.json" with { type: "json" };
import {
  fileOption,
  functionsArgument,
  moduleOption,
  namespaceOption,
  outputOption,
  portOption,
  ungatedOption,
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

  program
    .command("render")
    .description("admit and reconcile files offline, and print the objects created or changed")
    .addOption(fileOption().makeOptionMandatory())
    .addOption(namespaceOption())
    .addOption(outputOption("JSON is one v1 List").default("yaml"))
    .option("--all", "print every object")
    .addOption(ungatedOption())
    .addOption(
      new Option("--operation <name>", "admit the objects as this kind of write").choices([
        "CREATE",
        "UPDATE",
        "DELETE",
      ]),
    )
    .option("--old <path...>", "the objects as they were before an UPDATE")
    .option("--trace", "say of each policy why it missed an object, or what its rules changed")
    .addOption(moduleOption())
    .action(async (options) => (await import("./commands/render.ts")).render(options));

  program
    .command("dev")
    .description("serve on loopback, from files that are reloaded as they change or from the current cluster")
    .addOption(fileOption())
    .addOption(namespaceOption())
    .addOption(ungatedOption())
    .addOption(
      new Option("--cluster", "watch and write to the kubeconfig's cluster").conflicts([
        "file",
        "namespace",
        "ungated",
      ]),
    )
    .addOption(portOption())
    .addOption(moduleOption())
    .action(async (options) => (await import("./commands/dev.ts")).dev(options));

  program
    .command("serve")
    .description("run the production server, on the cluster of $KUBECONFIG or the pod")
    .addArgument(functionsArgument())
    .option("--host <address>", "where to listen", "0.0.0.0")
    .addOption(portOption())
    .option("--tls-cert <file>", "serve HTTPS with this certificate, and follow its renewals")
    .option("--tls-key <file>", "the certificate's private key")
    .option("--tls-client-ca <file>", "require a client certificate that this authority signed")
    .addOption(moduleOption())
    .action(async (names, options) => (await import("./commands/serve.ts")).serve(names, options));

  program
    .command("sync")
    .description("sweep a live cluster once")
    .addArgument(functionsArgument())
    .option("--dry-run", "show what would change, and write nothing")
    .addOption(outputOption("print the objects created or changed, in place of their names"))
    .addOption(moduleOption())
    .action(async (names, options) => (await import("./commands/sync.ts")).sync(names, options));

  program
    .command("manifests")
    .description("print the objects that run functions on Knative: Services, sources, roles and webhook servers")
    .addArgument(functionsArgument())
    .option("--webhooks", "print the webhook configurations instead, which are applied once the rest is ready")
    .option("--image <name>", "the image that holds the functions")
    .option("--adapter-image <name>", "Knative's ApiServerSource adapter, for kinds that a source cannot name")
    .option("--set <NAME=VALUE...>", "give the containers this setting, beside those of the environment")
    .option("--api-version <group/version...>", "watch this version in place of the preferred one")
    .option("--optional-kinds", "also watch the kinds whose CRDs a function can do without")
    .option("--cert-manager", "have cert-manager issue the webhooks' certificates")
    .addOption(outputOption("JSON is one v1 List").default("yaml"))
    .addOption(moduleOption())
    .action(async (names, options) => (await import("./commands/manifests.ts")).manifests(names, options));

  return program;
}
