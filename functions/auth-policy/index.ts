import { createApp } from "../../shared/app/app.ts";
import { authPolicy } from "./function.ts";

export { authPolicy };

export default createApp([authPolicy]);
