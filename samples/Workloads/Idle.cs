namespace Workloads;

/// <summary>Does nothing but answer the commands that every scenario knows.</summary>
sealed class Idle : Scenario { }
