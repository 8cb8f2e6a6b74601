// Reshapes an executor to a smaller batch, and disposes of the new one.
// /// script
// [tool.leakmatrix]
// operation = "reshape"
// applies-to = ["mxnet-scala"]
// ///
import org.apache.mxnet._

object Probe {
  def setup(): Executor = {
    val layer = Symbol.FullyConnected("layer")()(Map("data" -> Symbol.Variable("data"), "num_hidden" -> 8))
    layer.simpleBind(Context.cpu(), "write", Map("data" -> Shape(16, 64)))
  }

  def step(executor: Executor): Unit = executor.reshape(kwargs = Map("data" -> Shape(8, 64))).dispose()
}
