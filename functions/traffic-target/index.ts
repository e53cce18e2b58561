import { createApp } from "../../shared/app/app.ts";
import { trafficTarget } from "./function.ts";

export { trafficTarget };

export default createApp([trafficTarget]);
