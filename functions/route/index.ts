import { createApp } from "../../shared/app/app.ts";
import { route } from "./function.ts";

export { route };
export default createApp([route]);
