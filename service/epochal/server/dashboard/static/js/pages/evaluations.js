import { EVALUATIONS, showList } from "../runs/kinds.js";

showList(EVALUATIONS);
