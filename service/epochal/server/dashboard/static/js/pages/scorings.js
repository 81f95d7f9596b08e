import { SCORINGS } from "../runs/kinds.js";
import { showList } from "../runs/lists.js";

showList(SCORINGS);
