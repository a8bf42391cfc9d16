/** What any cluster can have installed on it. */
export const workloadFields = {};
