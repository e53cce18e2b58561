import { cost } from "./cost.ts";
import { World } from "./world.ts";

cost(() => new World());
