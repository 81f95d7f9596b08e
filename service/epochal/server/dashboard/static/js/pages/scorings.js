import { SCORINGS, showList } from "../runs/kinds.js";

showList(SCORINGS);
