import { createApp } from "../../shared/app/app.ts";
import { overridePolicy } from "./function.ts";

export { overridePolicy };

export default createApp([overridePolicy]);
