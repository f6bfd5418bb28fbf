// The strategies, by the names that the quality metrics use.

export const STRATEGIES = {
  default: ["Default", "STRATEGY_UNSPECIFIED", "All sources, in a learned order"],
  neural: ["Neural", "STRATEGY_NEURAL", "The two-tower network alone"],
  "user-cf": ["User-CF", "STRATEGY_USER_CF", "What the nearest users liked"],
  popular: ["Popular", "STRATEGY_POPULAR", "The most seen"],
  trending: ["Trending", "STRATEGY_TRENDING", "The most liked lately"],
};
