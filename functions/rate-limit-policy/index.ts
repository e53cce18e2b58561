import { createApp } from "../../shared/app/app.ts";
import { rateLimitPolicy } from "./function.ts";

export { rateLimitPolicy };

export default createApp([rateLimitPolicy]);
