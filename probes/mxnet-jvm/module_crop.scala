// Trains a Module on one context with data from another.
// /// script
// [tool.leakmatrix]
// operation = "training batch"
// complaint = "E"
// applies-to = ["mxnet-scala"]
// ///
import org.apache.mxnet._
import org.apache.mxnet.module.Module

object Probe {
  def setup(): (Module, DataBatch) = {
    val layer = Symbol.FullyConnected("layer")()(Map("data" -> Symbol.Variable("data"), "num_hidden" -> 8))
    val loss = Symbol.MakeLoss("loss")()(Map("data" -> layer))
    // The batch is on cpu(0). A module on another context crops it into a new array, and copies that.
    val module = new Module(loss, IndexedSeq("data"), null, contexts = Array(Context.cpu(1)))
    module.bind(dataShapes = IndexedSeq(DataDesc("data", Shape(16, 64), layout = "NT")))
    module.initParams()
    module.initOptimizer()
    (module, new DataBatch(data = IndexedSeq(NDArray.ones(Shape(16, 64))), label = null, index = null, pad = 0))
  }

  def step(state: (Module, DataBatch)): Unit = {
    val (module, batch) = state
    module.forward(batch)
    module.backward()
    module.update()
  }
}
